#include "runtime/cli/live_rules.h"

static int run(const struct invocation *call)
{
	return live_rules_command(call, true);
}

COMMAND(allow, .name = "allow", .usage = "NAME RULE...", .summary = "Open a host to a running sandbox",
	.min_words = 2, .max_words = ANY_WORDS, .run = run);
