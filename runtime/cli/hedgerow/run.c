#include "runtime/container/run.h"

#include "runtime/cli/hedgerow/rmi.h"
#include "runtime/cli/request_flags.h"
#include "spec/image/reference.h"

static int run(const struct invocation *call)
{
	struct request *request = &((struct request_options *)call->options)->request;
	struct err err;

	TRY(request_from_call(call));
	request->image_used =
		request->podman.remove_image ? arena_alloc(call->arena, DIGEST_HEX_LEN + 1) : NULL;
	int status = run_request(call->arena, request, NULL, call->err);

	if (request->image_used && *request->image_used &&
	    rmi_if_unused(call->arena, request->policy.image, request->image_used, &err) < 0)
		err_report(&err);
	return status;
}

COMMAND(run, .name = "run", .also = "container run",
	.usage = "[FLAGS] -- COMMAND [ARG...] | [FLAGS] IMAGE [COMMAND [ARG...]]",
	.summary = "Run a command in a sandbox, on the host's files or in an image",
	.flags = { request_flags, podman_flags }, .options_size = sizeof(struct request_options),
	.stop_at_word = true, .max_words = ANY_WORDS, .run = run);

static int create(const struct invocation *call)
{
	struct request_options *options = call->options;
	struct podman_options *podman = &options->request.podman;

	if (podman->detach || podman->preserve_fds || podman->remove_image)
		return err_msg(call->err, EINVAL, "--detach, --preserve-fds and --rmi are for run");
	/* start chooses the streams. */
	podman->interactive |= podman->attached & 1;
	podman->attached = 0;
	podman->detach = true;
	TRY(request_from_call(call));
	podman->detach = false;
	return create_request(call->arena, &options->request, call->err);
}

COMMAND(create, .name = "create", .also = "container create",
	.usage = "[FLAGS] -- COMMAND [ARG...] | [FLAGS] IMAGE [COMMAND [ARG...]]",
	.summary = "Store a container for start, and print its id", .flags = { request_flags, podman_flags },
	.options_size = sizeof(struct request_options), .stop_at_word = true, .max_words = ANY_WORDS,
	.run = create);
