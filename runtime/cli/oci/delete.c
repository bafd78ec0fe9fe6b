#include "runtime/cli/oci/globals.h"

static const struct flag flags[] = {
	{ "force", 'f', NULL, flag_bool, 0, "kill it if it runs; an absent one is no error" },
	{ 0 },
};

static int run(const struct invocation *call)
{
	const bool *force = call->options;

	return oci_delete(call->arena, &oci_runtime, call->arguments.words.items[0], *force, call->err);
}

COMMAND(delete, .name = "delete", .usage = "[FLAGS] ID", .summary = "Remove a stopped container",
	.flags = { flags }, .options_size = sizeof(bool), .min_words = 1, .max_words = 1, .run = run);
