#include "runtime/cli/oci/globals.h"

static int run(const struct invocation *call)
{
	auto_oci struct oci_container container = OCI_CONTAINER_INIT;

	TRY(open_named(call, OCI_STATE, &container));
	print_json(call->arena,
		   oci_describe(call->arena, NULL, &container.state, state_status(&container.state)));
	return 0;
}

COMMAND(state, .name = "state", .usage = "ID", .summary = "Print a container's state as JSON", .min_words = 1,
	.max_words = 1, .run = run);
