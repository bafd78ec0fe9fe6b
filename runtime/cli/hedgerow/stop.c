#include <stdio.h>

#include "base/units.h"
#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/container/stop.h"

const struct flag stop_flags[] = {
	{ "time", 't', "SECONDS", flag_string, offsetof(struct stop_options, seconds),
	  "wait this long before SIGKILL (default 10)" },
	{ 0 },
};

int stop_chosen(const struct invocation *call, struct choice *choice)
{
	const struct stop_options *options = call->options;
	uint64_t seconds = CONTAINER_STOP_SECONDS;
	size_t stopped = 0;

	if (options->seconds && !parse_uint(options->seconds, INT32_MAX, &seconds))
		return err_msg(call->err, EINVAL, "--time takes a whole number of seconds, not '%s'",
			       options->seconds);
	uint64_t deadline = now_ms() + seconds * 1000;

	vec_each(chosen, &choice->containers)
		if (seconds)
			container_ask_to_stop(&chosen->state);
	vec_each(chosen, &choice->containers) {
		if (container_see_stopped(&chosen->state, deadline, call->err) == 0)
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
	.summary = "Stop containers: their stop signal, then SIGKILL", .flags = { choice_flags, stop_flags },
	.options_size = sizeof(struct stop_options), .max_words = ANY_WORDS, .run = run);
