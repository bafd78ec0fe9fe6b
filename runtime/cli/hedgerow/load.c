#include "runtime/cli/command.h"
#include "runtime/cli/hedgerow/tar_file.h"

static const struct flag flags[] = {
	{ "input", 'i', "FILE|URL", flag_string, offsetof(struct helper_job, source),
	  "read this, not standard input" },
	{ "quiet", 'q', NULL, flag_bool, offsetof(struct helper_job, quiet), "show no progress" },
	{ 0 },
};

static int run(const struct invocation *call)
{
	struct helper_job *job = call->options;

	job->verb = "load";
	job->source = job->source ?: "-";
	return tar_file_read(job, call->err);
}

COMMAND(load, .name = "load", .also = "image load", .usage = "[-i FILE|URL]",
	.summary = "Add the images in a docker or OCI archive", .flags = { flags },
	.options_size = sizeof(struct helper_job), .run = run);
