#include "rootfs-tools/store/helper.h"
#include "runtime/cli/command.h"

static const struct flag flags[] = {
	{ "change", 'c', "INSTRUCTION", flag_strings, offsetof(struct helper_job, changes),
	  "set CMD, ENTRYPOINT, ENV, USER, WORKDIR or STOPSIGNAL" },
	{ "quiet", 'q', NULL, flag_bool, offsetof(struct helper_job, quiet), "show no progress" },
	{ 0 },
};

static int run(const struct invocation *call)
{
	struct helper_job *job = call->options;

	job->verb = "import";
	job->source = call->arguments.words.items[0];
	job->name = call->arguments.words.items[1];
	return helper_run(job, false, call->err);
}

COMMAND(import, .name = "import", .usage = "[FLAGS] FILE|FOLDER|- [NAME]",
	.summary = "Make an image from a tar file or a folder", .flags = { flags },
	.options_size = sizeof(struct helper_job), .min_words = 1, .max_words = 2, .run = run);
