#include "runtime/cli/oci/globals.h"

static int run(const struct invocation *call)
{
	auto_oci struct oci_container container = OCI_CONTAINER_INIT;

	TRY(open_named(call, OCI_LOCK, &container));
	return oci_set_paused(&container, true, call->err);
}

COMMAND(pause, .name = "pause", .usage = "ID", .summary = "Freeze a container's processes", .min_words = 1,
	.max_words = 1, .run = run);
