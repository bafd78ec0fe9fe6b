#include "runtime/container/pause.h"

#include <stdio.h>

#include "runtime/cli/hedgerow/container_choice.h"

static int change_each(const struct invocation *call,
		       int (*change)(const struct state *state, struct err *err))
{
	const struct choice_options *options = call->options;
	bool named = call->arguments.words.len || options->cidfiles.len || options->latest;
	struct choice choice;

	TRY(choose_containers(call, &choice));
	int status = choice.missing ? EXIT_HEDGEROW : 0;

	vec_each(chosen, &choice.containers) {
		int r = change(&chosen->state, call->err);

		if (r == 0)
			puts(chosen->word);
		else if (r != -ESRCH || named)
			status = err_report(call->err);
	}
	return status;
}

static int pause_each(const struct invocation *call)
{
	return change_each(call, container_pause);
}

static int unpause_each(const struct invocation *call)
{
	return change_each(call, container_unpause);
}

COMMAND(pause, .name = "pause", .also = "container pause", .usage = "[FLAGS] CONTAINER...",
	.summary = "Suspend all the processes of containers", .flags = { choice_flags, picking_flags },
	.options_size = sizeof(struct choice_options), .max_words = ANY_WORDS, .run = pause_each);
COMMAND(unpause, .name = "unpause", .also = "container unpause", .usage = "[FLAGS] CONTAINER...",
	.summary = "Let paused containers go on", .flags = { choice_flags, picking_flags },
	.options_size = sizeof(struct choice_options), .max_words = ANY_WORDS, .run = unpause_each);
