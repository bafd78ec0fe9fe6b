#include "runtime/cli/hedgerow/new_image.h"
#include "runtime/cli/hedgerow/tar_file.h"

#define FIELD(name) offsetof(struct helper_job, name)

static const struct flag flags[] = {
	{ "os", 0, "OS", flag_string, FIELD(os) },
	{ "arch", 0, "ARCH", flag_string, FIELD(arch), "mark the image as another architecture's" },
	{ "variant", 0, "VARIANT", flag_string, FIELD(variant) },
	{ 0 },
};

static int run(const struct invocation *call)
{
	const struct strlist *words = &call->arguments.words;
	struct helper_job *job = call->options;

	job->verb = "import";
	job->source = words->items[0];
	TRY(new_image_name(call, &(struct strlist){ words->items + 1, words->len - 1 }, job));
	return tar_file_read(job, call->err);
}

COMMAND(import, .name = "import", .also = "image import", .usage = "[FLAGS] FILE|FOLDER|URL|- [NAME]",
	.summary = "Make an image from a tar file or a folder", .flags = { new_image_flags, flags },
	.options_size = sizeof(struct helper_job), .min_words = 1, .max_words = 2, .run = run);
