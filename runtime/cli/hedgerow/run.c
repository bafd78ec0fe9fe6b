#include "runtime/container/run.h"

#include "runtime/cli/request_flags.h"

static int run(const struct invocation *call)
{
	const struct request_options *options = call->options;

	TRY(request_from_call(call));
	return run_request(call->arena, &options->request, NULL, call->err);
}

COMMAND(run, .name = "run", .also = "container run",
	.usage = "[FLAGS] -- COMMAND [ARG...] | [FLAGS] IMAGE [COMMAND [ARG...]]",
	.summary = "Run a command in a sandbox, on the host's files or in an image",
	.flags = { request_flags, podman_flags }, .options_size = sizeof(struct request_options),
	.stop_at_word = true, .max_words = ANY_WORDS, .run = run);
