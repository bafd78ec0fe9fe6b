#include "runtime/cli/live_rules.h"

static int run(const struct invocation *call)
{
	return live_rules_command(call, false);
}

COMMAND(deny, .name = "deny", .usage = "RULE | RUN RULE...",
	.summary = "Close a host to a running sandbox, and cut its connections", .min_words = 1,
	.max_words = ANY_WORDS, .run = run);
