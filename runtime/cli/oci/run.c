#include "runtime/cli/oci/globals.h"

static const struct flag flags[] = {
	{ "keep", 0, NULL, flag_bool, offsetof(struct launch_options, keep),
	  "do not delete it once it has ended" },
	{ 0 },
};

static int run(const struct invocation *call)
{
	auto_oci struct oci_container container = OCI_CONTAINER_INIT;
	const struct launch_options *options = call->options;
	struct err later;

	TRY(oci_claim(call->arena, &oci_runtime, call->arguments.words.items[0], options->bundle, &container,
		      call->err));
	int status = oci_create(&container, &options->delivery, call->err);

	TRY(status);
	if (options->delivery.detach)
		status = oci_start(&container, call->err);
	if (status >= 0 && (options->delivery.detach || options->keep))
		return status;
	/* Someone else may have deleted it meanwhile. */
	if (state_lock(call->arena, &container.state, &later) == 0 && oci_destroy(&container, &later) < 0)
		oci_runtime.warn(&later);
	return status;
}

COMMAND(run, .name = "run", .usage = "[FLAGS] ID",
	.summary = "Create and start a container, and delete it when it ends",
	.flags = { bundle_flags, delivery_flags, detach_flags, flags },
	.options_size = sizeof(struct launch_options), .min_words = 1, .max_words = 1, .run = run);
