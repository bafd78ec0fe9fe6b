#include <unistd.h>

#include "base/path.h"
#include "runtime/cli/oci/globals.h"
#include "spec/doc/json.h"
#include "spec/oci/codec.h"
#include "spec/oci/example.h"

struct options {
	const char *bundle;
	bool rootless;
};

static const struct flag flags[] = {
	{ "bundle", 'b', "DIR", flag_string, offsetof(struct options, bundle),
	  "write it here (default: the current folder)" },
	{ "rootless", 0, NULL, flag_bool, offsetof(struct options, rootless), "for a user who is not root" },
	{ 0 },
};

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	const struct oci_user self = { geteuid(), getegid() };
	struct oci_config config = oci_example(call->arena, options->rootless ? &self : NULL);

	return file_create(
		AT_FDCWD, path_join(call->arena, options->bundle ? options->bundle : ".", "config.json"),
		json_format(call->arena, oci_config_to_doc(call->arena, &config), true), 0666, call->err);
}

COMMAND(spec, .name = "spec", .usage = "[FLAGS]", .summary = "Write a config.json to start from",
	.flags = { flags }, .options_size = sizeof(struct options), .run = run);
