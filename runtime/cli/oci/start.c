#include "runtime/cli/oci/globals.h"

static int run(const struct invocation *call)
{
	auto_oci struct oci_container container = OCI_CONTAINER_INIT;

	TRY(open_named(call, OCI_LOCK | OCI_CONFIG, &container));
	return oci_start(&container, call->err);
}

COMMAND(start, .name = "start", .usage = "ID", .summary = "Run a created container's program", .min_words = 1,
	.max_words = 1, .run = run);
