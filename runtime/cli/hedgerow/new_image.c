#include "runtime/cli/hedgerow/new_image.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "runtime/trust/typed_path.h"
#include "spec/image/reference.h"

#define FIELD(name) offsetof(struct helper_job, name)

const struct flag new_image_flags[] = {
	{ "change", 'c', "INSTRUCTION", flag_strings, FIELD(changes),
	  "apply a Dockerfile's line, such as CMD, ENV or LABEL" },
	{ "message", 'm', "TEXT", flag_string, FIELD(message), "put a comment in the image" },
	{ "quiet", 'q', NULL, flag_bool, FIELD(quiet), "show no progress" },
	{ 0 },
};

int new_image_name(const struct invocation *call, const struct strlist *typed, struct helper_job *job)
{
	vec_each(name, typed)
		TRY(reference_for_new(call->arena, *name, vec_add(call->arena, &job->names), call->err));
	return 0;
}

int new_image_store(const struct invocation *call, const struct helper_job *job, int input,
		    const char *iidfile)
{
	struct bytes line;

	/* First, so that a refused path stores nothing. */
	TRY(typed_path_resolve(call->arena, iidfile, &iidfile, call->err));
	TRY(helper_capture(call->arena, job, input, DIGEST_HEX_LEN + 1, &line, call->err));
	fputs(line.data, stdout);
	if (!iidfile)
		return 0;
	fflush(stdout);
	auto_fd int file = typed_path_open(iidfile, O_WRONLY | O_CREAT | O_TRUNC, 0666, call->err);

	TRY(file);
	return dprintf(file, "sha256:%.64s", line.data) < 0 ? err_set(call->err, errno, "write %s", iidfile)
							    : 0;
}
