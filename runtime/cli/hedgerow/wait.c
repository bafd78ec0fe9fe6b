#include "base/cleanup.h"
#include "runtime/cli/hedgerow/container_choice.h"

static int run(const struct invocation *call)
{
	VEC(int) watches = { 0 };
	struct choice choice;

	TRY(choose_containers(call, &choice));
	int status = choice.missing ? EXIT_HEDGEROW : 0;

	/* One may remove itself while we wait for another. */
	vec_each(chosen, &choice.containers)
		vec_push(call->arena, &watches,
			 chosen->state.status == STATE_STOPPED ? -1 : container_watch(&chosen->state));
	for (size_t i = 0; i < watches.len; i++) {
		auto_fd int watch = watches.items[i];
		int code = container_wait(&choice.containers.items[i].state, watch, call->err);

		if (code < 0)
			status = err_report(call->err);
		else
			printf("%d\n", code);
		fflush(stdout);
	}
	return status;
}

COMMAND(wait, .name = "wait", .also = "container wait", .usage = "[FLAGS] CONTAINER...",
	.summary = "Wait for containers to end, and print their exit statuses", .flags = { choice_flags },
	.options_size = sizeof(struct choice_options), .max_words = ANY_WORDS, .run = run);
