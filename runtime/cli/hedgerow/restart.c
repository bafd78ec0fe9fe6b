#include <stdio.h>

#include "runtime/cli/hedgerow/start.h"
#include "runtime/container/stop.h"

static const struct flag flags[] = {
	{ "running", 0, NULL, flag_bool, offsetof(struct stop_options, running),
	  "pass over those that are not running" },
	{ 0 },
};

static int run(const struct invocation *call)
{
	struct stop_options *options = call->options;
	struct choice choice;

	options->choice.all |= options->running && !call->arguments.words.len && !options->choice.latest;
	TRY(choose_containers(call, &choice));
	int status = choice.missing ? EXIT_HEDGEROW : 0;

	vec_each(chosen, &choice.containers) {
		if ((options->running && container_is_idle(&chosen->state)) ||
		    (options->choice.all && !chosen->state.startable))
			continue;
		int r = container_restart(call->arena, &chosen->state, options->seconds, call->err);

		if (r == 0)
			puts(chosen->word);
		else
			status = (r < 0 ? err_report(call->err) : start_in_background(call->arena, chosen))
					 ?: status;
	}
	return status;
}

COMMAND(restart, .name = "restart", .also = "container restart", .usage = "[FLAGS] CONTAINER...",
	.summary = "Stop containers, and start them again",
	.flags = { choice_flags, picking_flags, flags, stop_flags },
	.options_size = sizeof(struct stop_options), .max_words = ANY_WORDS, .run = run);
