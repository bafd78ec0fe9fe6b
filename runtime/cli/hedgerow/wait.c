#include <poll.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/cli/hedgerow/container_view.h"
#include "runtime/container/health.h"

enum {
	DEFAULT_INTERVAL_MS = 100
};

struct options {
	struct choice_options choice;
	struct strlist conditions;
	uint64_t interval_ms;
};

static int add_condition(const struct flag_use *use)
{
	return flag_holds(use) ?: flag_strings(use);
}

static const struct flag flags[] = {
	{ "condition", 0, "STATE", add_condition, offsetof(struct options, conditions),
	  "wait for this in place of the end: running, healthy and so on",
	  "created|running|paused|stopping|stopped|exited|healthy|unhealthy" },
	{ "interval", 0, "TIME", flag_duration, offsetof(struct options, interval_ms),
	  "how often to look for that" },
	{ 0 },
};

/* Returns 1, 0 or a negative errno. */
static int is_met(const struct strlist *conditions, const char *id, int *code, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	auto_state struct state state = STATE_INIT;

	TRY(container_open(&arena, id, &state, err));
	bool ended = state.status == STATE_STOPPED,
	     asks_health = strlist_has(conditions, "healthy") || strlist_has(conditions, "unhealthy");

	*code = ended ? (int)state.exit_code.value : -1;
	if (strlist_has(conditions, view_status(&state)) || (ended && strlist_has(conditions, "stopped")) ||
	    (!ended && strlist_has(conditions, health_read(&arena, &state).status)))
		return 1;
	if (asks_health && (ended || (!state.checked && state.status != STATE_CREATING)))
		return err_msg(err, ESRCH, "container %s %s", state.name,
			       ended ? "has ended" : "has no health check");
	return 0;
}

static int await_conditions(const struct options *options, const struct choice *choice, struct err *err)
{
	int code, r;

	vec_each(chosen, &choice->containers) {
		while ((r = is_met(&options->conditions, chosen->state.id, &code, err)) == 0)
			poll(NULL, 0, (int)MIN(options->interval_ms ?: DEFAULT_INTERVAL_MS, INT32_MAX));
		TRY(r);
		printf("%d\n", code);
	}
	return 0;
}

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	VEC(int) watches = { 0 };
	struct choice choice;

	TRY(choose_containers(call, &choice));
	int status = choice.missing ? EXIT_HEDGEROW : 0;

	if (options->conditions.len)
		return await_conditions(options, &choice, call->err) ?: status;
	/* One may remove itself while we wait for another. */
	vec_each(chosen, &choice.containers)
		vec_push(call->arena, &watches,
			 container_is_idle(&chosen->state) ? -1 : container_watch(&chosen->state));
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
	.summary = "Wait for containers to end, and print their exit statuses",
	.flags = { choice_flags, flags }, .options_size = sizeof(struct options), .max_words = ANY_WORDS,
	.run = run);
