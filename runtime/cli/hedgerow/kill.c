#include <signal.h>
#include <stdio.h>

#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/container/stop.h"

struct options {
	struct choice_options choice;
	int signal;
};

static const struct flag flags[] = {
	{ "signal", 's', "SIGNAL", flag_signal, offsetof(struct options, signal),
	  "by name or number (default KILL)" },
	{ 0 },
};

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	struct choice choice;
	int signal = options->signal ?: SIGKILL;

	TRY(choose_containers(call, &choice));
	int status = choice.missing ? EXIT_HEDGEROW : 0;

	vec_each(chosen, &choice.containers) {
		int r = container_signal(&chosen->state, signal, call->err);

		if (r == 0)
			puts(chosen->word);
		else if (r != -ESRCH || !options->choice.all)
			status = err_report(call->err);
	}
	return status;
}

COMMAND(kill, .name = "kill", .also = "container kill", .usage = "[FLAGS] CONTAINER...",
	.summary = "Send a signal to containers", .flags = { choice_flags, picking_flags, flags },
	.options_size = sizeof(struct options), .max_words = ANY_WORDS, .run = run);
