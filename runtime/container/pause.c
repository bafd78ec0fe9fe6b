#include "runtime/container/pause.h"

#include <poll.h>
#include <signal.h>
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/container/events.h"
#include "runtime/container/processes.h"
#include "runtime/container/store.h"

enum {
	LOOK_MS = 2,
	/* The parent of a vfork waits in the kernel for as long as its child is stopped. */
	KERNEL_WAIT_MS = 1000,
	PAUSE_WAIT_MS = 20000,
	PAUSED_FILE_MAX = 64 << 20,
};

bool container_is_paused(const struct state *state)
{
	auto_arena struct arena arena = { 0 };

	return state->status == STATE_RUNNING &&
	       access(path_join(&arena, state->path, PAUSED_FILE), F_OK) == 0;
}

static int list_inside(struct arena *arena, const struct state *state, struct host_processes *inside,
		       struct err *err)
{
	struct host_processes all;
	auto_fd int first = state_find_process(state, &state->process);

	TRY(processes_list(arena, &all, err));
	*inside = first < 0 || process_ended(first, 0) ? (struct host_processes){ 0 }
						       : processes_of(arena, &all, state);
	return 0;
}

static int send_signal(const struct host_process *process, int signal, struct err *err)
{
	auto_fd int pidfd = process_find(process->pid, process->start_time);
	int r = pidfd < 0 ? pidfd : process_signal(pidfd, signal);

	return r < 0 && r != -ESRCH ? err_set(err, -r, "signal process %d", process->pid) : 0;
}

/* Whether each of its threads is in one of STATES. */
static bool is_still(int pid, const char *states)
{
	auto_arena struct arena arena = { 0 };
	bool still = true;
	int r;

	dir_each(entry, AT_FDCWD, arena_printf(&arena, "/proc/%d/task", pid), 0, r)
		still &= !!strchr(states, *process_field(&arena, pid,
							 arena_printf(&arena, "task/%s/status", entry.name),
							 "State"));
	return still && (r >= 0 || r == -ENOENT || r == -ESRCH);
}

/* Returns how many had to be told. A parent stops before its children, or a shell would see its job stop. */
static int stop_next(const struct state *state, bool patient, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct host_processes inside, moving = { 0 };

	TRY(list_inside(&arena, state, &inside, err));
	vec_each(process, &inside) {
		if (is_still(process->pid, "TtZX"))
			continue;
		/* With the signal pending, it runs no more of its own code. */
		if (!patient && is_still(process->pid, "TtZXD"))
			TRY(send_signal(process, SIGSTOP, err));
		if (patient || !is_still(process->pid, "TtZXD"))
			vec_push(&arena, &moving, *process);
	}
	vec_each(process, &moving)
		if (!processes_find(&moving, process->parent))
			TRY(send_signal(process, SIGSTOP, err));
	return (int)moving.len;
}

/* Twice in a row, since one may fork between our listing and its stop. */
static int stop_all(const struct state *state, struct err *err)
{
	uint64_t began = now_ms();

	for (int calm = 0; now_ms() - began < PAUSE_WAIT_MS; poll(NULL, 0, calm ? 0 : LOOK_MS)) {
		int moving = stop_next(state, now_ms() - began < KERNEL_WAIT_MS, err);

		TRY(moving);
		calm = moving ? 0 : calm + 1;
		if (calm == 2)
			return 0;
	}
	err_msg(err, ETIMEDOUT, "the processes of container %s do not stay stopped", state->name);
	return err_remedy(err, "use 'hedgerow stop'");
}

static int youngest_first(const void *a, const void *b)
{
	const struct host_process *one = a, *other = b;

	return (one->start_time < other->start_time) - (one->start_time > other->start_time)
		       ?: other->pid - one->pid;
}

static int continue_all(struct arena *arena, const struct state *state, int folder, struct err *err)
{
	struct host_processes inside;
	struct bytes text;

	TRY(file_read(arena, folder, PAUSED_FILE, PAUSED_FILE_MAX, &text, err));
	struct strlist left = strlist_split(arena, text.data, ' ');

	strlist_sort(&left);
	TRY(list_inside(arena, state, &inside, err));
	if (inside.len)
		qsort(inside.items, inside.len, sizeof(*inside.items), youngest_first);
	vec_each(process, &inside)
		if (!strlist_has_sorted(&left, arena_printf(arena, "%d", process->pid)))
			TRY(send_signal(process, SIGCONT, err));
	return unlinkat(folder, PAUSED_FILE, 0) < 0 ? err_set(err, errno, "unpause container %s", state->name)
						    : 0;
}

/* First of all, so that unpause can finish what a kill has left. */
static int note_stopped(struct arena *arena, const struct state *state, int folder, struct err *err)
{
	struct host_processes inside;
	struct strlist pids = { 0 };

	TRY(list_inside(arena, state, &inside, err));
	vec_each(process, &inside)
		if (process->state == 'T')
			vec_push(arena, &pids, arena_printf(arena, "%d", process->pid));
	const char *text = strlist_join(arena, &pids, " ");

	if (inside.len)
		return file_replace(folder, PAUSED_FILE, (struct bytes){ text, strlen(text) }, 0600, err);
	return err_msg(err, ESRCH, "container %s has no process in sight", state->name);
}

static int lock_for(const struct state *state, bool paused, struct err *err)
{
	TRY(container_must_run(state, err));
	auto_fd int folder = open(state->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0 || TEMP_FAILURE_RETRY(flock(folder, LOCK_EX)) < 0)
		return err_set(err, errno, "lock %s", state->path);
	if (container_is_paused(state) == paused)
		return err_msg(err, ESRCH, "container %s is %s paused", state->name,
			       paused ? "already" : "not");
	return fd_take(&folder);
}

int container_pause(const struct state *state, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int folder = lock_for(state, true, err);
	struct err ignored;

	TRY(folder);
	if (state->unconfined)
		return err_msg(err, ENOTSUP,
			       "container %s runs unconfined, so its processes cannot all be found",
			       state->name);
	TRY(note_stopped(&arena, state, folder, err));
	int r = stop_all(state, err);

	if (r < 0)
		continue_all(&arena, state, folder, &ignored);
	else
		events_post(state, "pause", NULL);
	return r;
}

int container_unpause(const struct state *state, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int folder = lock_for(state, false, err);

	TRY(folder);
	TRY(continue_all(&arena, state, folder, err));
	events_post(state, "unpause", NULL);
	return 0;
}
