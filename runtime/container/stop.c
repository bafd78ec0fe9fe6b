#include "runtime/container/stop.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/container/events.h"
#include "runtime/container/pause.h"

enum {
	/* For the supervisor to deliver the last output and to remove a writable layer. */
	FINISH_MS = 20000,
	LOOK_MS = 5,
	DEFAULT_SECONDS = 10,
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

	if ((state->status != STATE_RUNNING && !state->startable) || !container_ended(state, FINISH_MS))
		signal_process(state, &state->owner, SIGKILL);
	if (container_ended(state, FINISH_MS))
		return state->status == STATE_RUNNING ? 0 : container_list(&arena, &cleared, err);
	err_msg(err, EBUSY, "container %s does not end", state->name);
	return err_remedy(err,
			  "if it was started on another machine or in another pid namespace, stop it there");
}

bool container_has_order(const struct state *state, const char *order)
{
	auto_arena struct arena arena = { 0 };

	return state->path && access(path_join(&arena, state->path, order), F_OK) == 0;
}

void container_clear_orders(const struct state *state)
{
	unlinkat(state->dir, ORDER_STOP, 0);
	unlinkat(state->dir, ORDER_AGAIN, 0);
}

/* A second name for a file needs no room on a full disk. */
static void give_order(const struct state *state, const char *order)
{
	auto_arena struct arena arena = { 0 };
	const char *path = path_join(&arena, state->path, order);

	if (state->startable && link(path_join(&arena, state->path, "state.json"), path) < 0)
		mknod(path, S_IFREG | 0600, 0);
}

int64_t container_stop_seconds(const struct state *state, struct opt_int seconds)
{
	return seconds.set		 ? seconds.value
	       : state->stop_timeout.set ? state->stop_timeout.value
					 : DEFAULT_SECONDS;
}

static int time_left(const struct state *state, uint64_t began, struct opt_int seconds)
{
	int64_t whole = container_stop_seconds(state, seconds) * 1000,
		left = whole - (int64_t)(now_ms() - began);

	return whole < 0 || left > INT_MAX ? -1 : left < 0 ? 0 : (int)left;
}

void container_pass_signal(const struct state *state, int signal)
{
	signal_process(state, &state->process, signal);
}

/* A paused process could not act on its stop signal. */
static void wake(const struct state *state)
{
	struct err err;

	if (container_is_paused(state) && container_unpause(state, &err) < 0 && err.code != ESRCH &&
	    err.code != ENOENT)
		err_report(&err);
}

int container_signal(const struct state *state, int signal, struct err *err)
{
	bool between = state->status == STATE_CREATING && state->started_ns && signal == SIGKILL;

	TRY(between ? 0 : container_must_run(state, err));
	if (signal == SIGKILL || signal == state->stop_signal)
		give_order(state, ORDER_STOP);
	events_post(state, "kill", NULL);
	int r = between ? 0 : signal_process(state, &state->process, signal);

	if (r < 0)
		return err_set(err, -r, "signal container %s", state->name);
	return signal == SIGKILL ? see_finished(state, err) : 0;
}

/* The supervisor stores a new process and then looks for the order, so one of us sees the other's work. */
void container_ask_to_stop(struct arena *arena, struct state *state, struct opt_int seconds)
{
	auto_state struct state now = STATE_INIT;
	struct err ignored;

	if (state->status == STATE_CREATED)
		return;
	give_order(state, ORDER_STOP);
	if (state->startable && state_open(arena, container_root(arena), state->id, &now, &ignored) == 0 &&
	    now.owner.pid == state->owner.pid) {
		state->process = now.process;
		state->status = container_is_idle(&now) ? state->status : now.status;
	}
	if (!container_is_idle(state))
		events_post(state, "stop", NULL);
	if (state->status == STATE_RUNNING && container_stop_seconds(state, seconds)) {
		wake(state);
		container_pass_signal(state, (int)state->stop_signal);
	}
}

static void kill_late(const struct state *state, struct opt_int seconds)
{
	int64_t allowed = container_stop_seconds(state, seconds);

	if (signal_process(state, &state->process, SIGKILL) == 0 && allowed)
		say("StopSignal SIG%s failed to stop container %s in %" PRId64
		    " seconds, resorting to SIGKILL",
		    sigabbrev_np((int)state->stop_signal) ?: "RT", state->name, allowed);
}

int container_see_stopped(const struct state *state, uint64_t began, struct opt_int seconds, struct err *err)
{
	if (container_is_idle(state) ||
	    (state->status == STATE_RUNNING && container_ended(state, time_left(state, began, seconds))))
		return 0;
	kill_late(state, seconds);
	return see_finished(state, err);
}

static void end_process(const struct state *state, const char *order, struct opt_int seconds)
{
	auto_fd int process = state_find_process(state, &state->process);

	give_order(state, order);
	if (process >= 0 && container_stop_seconds(state, seconds)) {
		wake(state);
		process_signal(process, (int)state->stop_signal);
	}
	if (process >= 0 && !process_ended(process, time_left(state, now_ms(), seconds)))
		kill_late(state, seconds);
}

/* Returns 0 once it has started since BEFORE, 1 once it has ended without, or -EAGAIN. */
static int look_for_start(const struct state *before, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	auto_state struct state now = STATE_INIT;
	bool ended = container_ended(before, LOOK_MS);
	int r = state_open(&arena, container_root(&arena), before->id, &now, err);

	if (r < 0)
		return r == -ENOENT && before->auto_remove ? 0 : r;
	return now.started_ns != before->started_ns ? 0 : ended ? 1 : -EAGAIN;
}

int container_restart(struct arena *arena, const struct state *state, struct opt_int seconds, struct err *err)
{
	int r;

	if (container_is_idle(state))
		return 1;
	if (!state->startable)
		return err_msg(err, ENOTSUP, "container %s was not stored for a second start", state->name);
	unlink(path_join(arena, state->path, ORDER_STOP));
	events_post(state, "restart", NULL);
	if (state->status == STATE_RUNNING)
		end_process(state, ORDER_AGAIN, seconds);
	else if (state->started_ns)
		give_order(state, ORDER_AGAIN);
	while ((r = look_for_start(state, err)) == -EAGAIN)
		continue;
	return r;
}

void container_act_on_illness(const struct state *state, const char *action)
{
	if (streq(action, "kill"))
		container_pass_signal(state, SIGKILL);
	else if (!streq(action, "none"))
		end_process(state, streq(action, "stop") ? ORDER_STOP : ORDER_AGAIN, (struct opt_int){ 0 });
}

static int stop_by_id(struct arena *arena, const char *id, struct opt_int seconds, bool remove,
		      struct err *err)
{
	auto_state struct state state = STATE_INIT;
	int r = container_open(arena, id, &state, err);

	if (r < 0)
		return r == -ENOENT ? 0 : r;
	container_ask_to_stop(arena, &state, seconds);
	TRY(container_see_stopped(&state, now_ms(), seconds, err));
	return remove ? container_remove(&state, err) : 0;
}

int container_stop_within(struct arena *arena, const char *id, struct opt_int seconds, struct err *err)
{
	return stop_by_id(arena, id, seconds, false, err);
}

int container_remove_within(struct arena *arena, const char *id, struct opt_int seconds, struct err *err)
{
	return stop_by_id(arena, id, seconds, true, err);
}
