#include "runtime/cli/oci/globals.h"

static int run(const struct invocation *call)
{
	auto_oci struct oci_container container = OCI_CONTAINER_INIT;
	struct launch_options *options = call->options;

	options->delivery.detach = true;
	TRY(oci_claim(call->arena, &oci_runtime, call->arguments.words.items[0], options->bundle, &container,
		      call->err));
	return oci_create(&container, &options->delivery, call->err);
}

COMMAND(create, .name = "create", .usage = "[FLAGS] ID", .summary = "Set a container up, ready for start",
	.flags = { bundle_flags, delivery_flags }, .options_size = sizeof(struct launch_options),
	.min_words = 1, .max_words = 1, .run = run);
