#include "runtime/cli/command.h"
#include "runtime/cli/hedgerow/tar_file.h"

#define FIELD(name) offsetof(struct helper_job, name)

static const struct flag flags[] = {
	{ "output", 'o', "PATH", flag_string, FIELD(target), "write this, not standard output" },
	{ "format", 0, "FORMAT", flag_string, FIELD(format),
	  "docker-archive (default), oci-archive or oci-dir" },
	{ "quiet", 'q', NULL, flag_bool, FIELD(quiet), "print no notice" },
	/* Each word is always an image, and no layer is ever compressed. */
	{ "multi-image-archive", 'm', NULL, flag_holds },
	{ "uncompressed", 0, NULL, flag_holds },
	{ 0 },
};

static int run(const struct invocation *call)
{
	struct helper_job *job = call->options;

	job->verb = "save";
	job->source = "";
	job->names = call->arguments.words;
	return tar_file_write(call->arena, job, call->err);
}

COMMAND(save, .name = "save", .also = "image save", .usage = "[FLAGS] IMAGE...",
	.summary = "Write images as a docker or OCI archive", .flags = { flags },
	.options_size = sizeof(struct helper_job), .min_words = 1, .max_words = ANY_WORDS, .run = run);
