#include "base/text.h"
#include "base/units.h"
#include "runtime/cli/oci/globals.h"

static const struct flag flags[] = {
	{ "all", 'a', NULL, flag_bool, 0, "signal every process in the container" },
	{ 0 },
};

static int run(const struct invocation *call)
{
	auto_oci struct oci_container container = OCI_CONTAINER_INIT;
	const char *name = call->arguments.words.len > 1 ? call->arguments.words.items[1] : "TERM";
	const bool *all = call->options;
	int signal = 0;

	/* podman sends 0 to ask whether the container runs. */
	if (!streq(name, "0") && !parse_signal(name, &signal))
		return err_msg(call->err, EINVAL, "unknown signal '%s'", name);
	TRY(open_named(call, OCI_CONFIG, &container));
	return oci_signal(&container, signal, *all, call->err);
}

COMMAND(kill, .name = "kill", .usage = "[FLAGS] ID [SIGNAL]",
	.summary = "Send a signal (default: TERM) to a container", .flags = { flags },
	.options_size = sizeof(bool), .min_words = 1, .max_words = 2, .run = run);
