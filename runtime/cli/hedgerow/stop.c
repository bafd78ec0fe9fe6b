#include <stdio.h>

#include "base/units.h"
#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/container/stop.h"

const struct flag stop_flags[] = {
	{ "time", 't', "SECONDS", flag_number, offsetof(struct stop_options, seconds),
	  "wait this long before SIGKILL (default 10; -1: for ever)" },
	{ "timeout", 0, "SECONDS", flag_number, offsetof(struct stop_options, seconds) },
	{ 0 },
};

int stop_chosen(const struct invocation *call, struct choice *choice)
{
	const struct stop_options *options = call->options;
	uint64_t began = now_ms();
	size_t stopped = 0;

	vec_each(chosen, &choice->containers)
		container_ask_to_stop(call->arena, &chosen->state, options->seconds);
	vec_each(chosen, &choice->containers) {
		if (container_see_stopped(&chosen->state, began, options->seconds, call->err) == 0)
			choice->containers.items[stopped++] = *chosen;
		else
			choice->failed = err_report(call->err);
	}
	choice->containers.len = stopped;
	return 0;
}

static int run(const struct invocation *call)
{
	struct choice choice;

	TRY(choose_containers(call, &choice));
	TRY(stop_chosen(call, &choice));
	vec_each(chosen, &choice.containers)
		puts(chosen->word);
	return choice.missing || choice.failed ? EXIT_HEDGEROW : 0;
}

COMMAND(stop, .name = "stop", .also = "container stop", .usage = "[FLAGS] CONTAINER...",
	.summary = "Stop containers: their stop signal, then SIGKILL",
	.flags = { choice_flags, picking_flags, stop_flags }, .options_size = sizeof(struct stop_options),
	.max_words = ANY_WORDS, .run = run);
