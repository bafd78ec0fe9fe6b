#include "runtime/cli/live_rules.h"

static int run(const struct invocation *call)
{
	return live_rules_command(call, false);
}

COMMAND(deny, .name = "deny", .usage = "[--save] RULE | [--save] RUN RULE...",
	.summary = "Close a host to a running sandbox, and cut its connections",
	.flags = { live_rules_flags }, .options_size = sizeof(struct live_rules_options), .min_words = 1,
	.max_words = ANY_WORDS, .run = run);
