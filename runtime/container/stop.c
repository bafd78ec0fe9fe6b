#include "runtime/container/stop.h"

#include <limits.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "base/units.h"

enum {
	/* For the supervisor to deliver the last output and to remove a writable layer. */
	FINISH_MS = 20000
};

static int signal_process(const struct state *state, const struct state_process *process, int signal)
{
	auto_fd int pidfd = state_find_process(state, process);

	return pidfd < 0 ? pidfd : process_signal(pidfd, signal);
}

/* A supervisor that is suspended, or whose reader has stopped reading, would never finish. */
static int see_finished(const struct state *state, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct states cleared;

	if (state->status != STATE_RUNNING || !container_ended(state, FINISH_MS))
		signal_process(state, &state->owner, SIGKILL);
	if (container_ended(state, FINISH_MS))
		return state->status == STATE_RUNNING ? 0 : container_list(&arena, &cleared, err);
	err_msg(err, EBUSY, "container %s does not end", state->name);
	return err_remedy(err,
			  "if it was started on another machine or in another pid namespace, stop it there");
}

int container_signal(const struct state *state, int signal, struct err *err)
{
	TRY(container_must_run(state, err));
	int r = signal_process(state, &state->process, signal);

	if (r < 0)
		return err_set(err, -r, "signal container %s", state->name);
	return signal == SIGKILL ? see_finished(state, err) : 0;
}

void container_ask_to_stop(const struct state *state)
{
	if (state->status == STATE_RUNNING)
		signal_process(state, &state->process, (int)state->stop_signal);
}

int container_see_stopped(const struct state *state, uint64_t deadline, struct err *err)
{
	uint64_t now = now_ms(), left = deadline > now ? deadline - now : 0;

	if (state->status == STATE_STOPPED)
		return 0;
	if (state->status == STATE_RUNNING && container_ended(state, left < INT_MAX ? (int)left : INT_MAX))
		return 0;
	if (signal_process(state, &state->process, SIGKILL) == 0 && left)
		say("container %s did not end on its stop signal in time, and was killed", state->name);
	return see_finished(state, err);
}

int container_remove_by_force(struct arena *arena, const char *id, struct err *err)
{
	auto_state struct state state = STATE_INIT;
	int r = container_open(arena, id, &state, err);

	if (r < 0)
		return r == -ENOENT ? 0 : r;
	container_ask_to_stop(&state);
	TRY(container_see_stopped(&state, now_ms() + CONTAINER_STOP_SECONDS * 1000ULL, err));
	return container_remove(&state, err);
}
