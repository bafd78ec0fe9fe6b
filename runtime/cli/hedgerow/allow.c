#include "runtime/cli/live_rules.h"

static int run(const struct invocation *call)
{
	return live_rules_command(call, true);
}

COMMAND(allow, .name = "allow", .usage = "RULE | RUN RULE...", .summary = "Open a host to a running sandbox",
	.min_words = 1, .max_words = ANY_WORDS, .run = run);
