#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/event.h"
#include "base/process.h"
#include "base/units.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/changes/snapshot/sync.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/unread.h"
#include "runtime/trust/spans.h"

enum {
	FIRST_LOOK_MS = 200, /* at the repositories, which a short run is spared */
	POLL_MS = 100	     /* between sweeps, if there is no inotify to be had */
};

/* A stopped launcher reads nothing, and must not stall the watch. */
static bool may_send(const struct guard *guard)
{
	return guard->ended || poll(&(struct pollfd){ .fd = guard->channel, .events = POLLOUT }, 1, 0) != 0;
}

void guard_tell_held(struct guard *guard, const char *path, const char *why)
{
	char body[MSG_BODY_MAX];

	if (!guard->orphaned && may_send(guard))
		msg_send(guard->channel, MSG_EVENT, body,
			 event_pack(&(struct event){ EVENT_HELD, path, why, "" }, body));
}

void guard_tell(struct guard *guard, const char *format, ...)
{
	char text[MSG_BODY_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!may_send(guard))
		return;
	if (guard->orphaned || msg_send(guard->channel, MSG_NOTICE, text, strlen(text)) < 0)
		say("%s", text);
}

void guard_stop(struct guard *guard, const char *format, ...)
{
	char reason[MSG_BODY_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	if (!guard->ended && !guard->stopping)
		guard_tell(guard, "stopping the command: %s", reason);
	guard->stopping = true;
}

bool is_in_run(const struct guard *guard, struct timespec changed)
{
	struct timespec began = guard->files->began;

	/* Some file systems keep whole seconds. */
	began.tv_nsec = changed.tv_nsec ? began.tv_nsec : 0;
	return time_order(changed, began) >= 0;
}

bool look_at(const char *path, struct stat *about)
{
	if (lstat(path, about) == 0)
		return true;
	unread_note(errno, path);
	return false;
}

bool changed_in_run(const struct guard *guard, const char *path)
{
	struct stat about;

	return look_at(path, &about) && is_in_run(guard, about.st_ctim);
}

struct watched *guard_add(struct guard *guard, struct watched_path plan)
{
	struct watched *watched = arena_new(&guard->arena, struct watched);

	*watched = (struct watched){ plan, .shadow = -1, .real = -1, .covered = -1, .mount = -1, .file = -1 };
	vec_push(&guard->arena, &guard->watched, watched);
	return watched;
}

static void check(struct guard *guard, struct watched *watched)
{
	watched->due_ms = 0;
	watched->checked = true;
	if (!watched->plan.shadow)
		fixed_check(guard, watched);
	else if (watched->plan.rule->git_config)
		settings_check(guard, watched);
	else
		shadow_check(guard, watched);
}

/* The command has not started, so whatever the host has is the host's. */
static int begin(struct guard *guard, void *err)
{
	if (guard->plan->shadows && (guard->store = cover_store(guard)) < 0)
		return err_set(err, -guard->store, "open %s in the sandbox", guard->plan->shadows);
	watch_collect(guard);
	vec_each(each, &guard->watched) {
		struct watched *watched = *each;
		int r = !watched->plan.shadow
				? 0
				: (watched->plan.rule->git_config ? settings_begin : shadow_begin)(guard,
												   watched);

		if (r < 0)
			return err_set(err, -r, "protect %s", watched->plan.path);
	}
	return 0;
}

static int prepare(struct guard *guard, int user_ns, struct err *err)
{
	if (user_ns >= 0 && setns(user_ns, CLONE_NEWUSER) < 0)
		return err_set(err, errno, "enter the sandbox to guard protected files");
	git_files_may_shrink = true;
	vec_each(path, &guard->plan->paths)
		guard_add(guard, *path)->events = !path->shadow;
	watch_open(guard);
	history_take_all_tips(guard);
	vec_each(each, &guard->watched)
		if ((*each)->plan.shadow && (*each)->plan.present && (*each)->plan.rule->kind == KIND_FOLDER)
			shadow_read_ahead(guard, *each);
	return 0;
}

static uint32_t next_order(struct guard *guard)
{
	auto_msg struct msg msg = { 0 };

	if (msg_receive(guard->channel, &msg) == 0)
		return msg.type;
	guard->orphaned = true;
	return 0;
}

static void note_due(uint64_t due, uint64_t *first)
{
	*first = due && due < *first ? due : *first;
}

static int time_to_wait(const struct guard *guard)
{
	uint64_t now = now_ms(), first = watch_fd(guard) < 0 ? now + POLL_MS : UINT64_MAX;

	note_due(guard->marks_ms, &first);
	note_due(guard->look_ms, &first);
	vec_each(watched, &guard->watched)
		note_due((*watched)->events || (*watched)->opened ? now : (*watched)->due_ms, &first);
	return first == UINT64_MAX ? -1 : first > now ? (int)(first - now) : 0;
}

/* Returns whether the run goes on. */
static bool wait_for_changes(struct guard *guard)
{
	struct pollfd fds[] = { { guard->channel, POLLIN }, { watch_fd(guard), POLLIN } };

	if (poll(fds, ARRAY_LEN(fds), time_to_wait(guard)) <= 0 || !fds[0].revents)
		return true;
	guard->ended = next_order(guard) == GUARD_FINISH;
	return false;
}

static bool is_due(uint64_t *due)
{
	bool now = *due && *due <= now_ms();

	*due = now ? 0 : *due;
	return now;
}

/* In a child, as the disk may take seconds. If that fails, the run's end tries again and says so. */
static void sync_snapshot(struct guard *guard)
{
	struct err err;

	if (guard->syncer > 0 && waitpid(guard->syncer, NULL, WNOHANG) != 0)
		guard->syncer = -1;
	if (guard->syncer || !guard->files->roots.len)
		return;
	guard->syncer =
		child_fork(&(struct child_options){ "the sync of the snapshot", CHILD_NO_STDIO }, NULL, &err);
	if (guard->syncer == 0)
		_exit(prctl(PR_SET_NAME, "hedgerow-sync") < 0 ||
		      snapshot_sync(guard->record->folder, &err) < 0);
}

static void look_again(struct guard *guard)
{
	uint64_t due = now_ms() + POLL_MS;

	vec_each(watched, &guard->watched)
		(*watched)->due_ms = (*watched)->due_ms ?: due;
	guard->look_ms = guard->look_ms ?: due;
}

/* A write through a mapping brings no event, so a file that is open for writing is checked until it is
 * closed. */
static void check_changed(struct guard *guard)
{
	watch_collect(guard);
	for (size_t i = 0; i < guard->watched.len && !guard->stopping; i++) {
		struct watched *watched = guard->watched.items[i];
		bool written = watched->opened && is_being_written(watched->file);

		watched->opened = false;
		if (watched->events)
			watch_way(guard, watched, false);
		if (is_due(&watched->due_ms) || watched->events || written)
			check(guard, watched);
	}
	if (is_due(&guard->marks_ms))
		marks_update(guard);
	if (is_due(&guard->look_ms)) {
		screen_repositories(guard, false);
		adopt_named(guard);
		malloc_trim(0);
		sync_snapshot(guard);
	}
	if (unread_check(&(struct err){ 0 }) < 0)
		look_again(guard);
}

static bool needs_last_check(const struct watched *watched)
{
	if (!watched->plan.shadow)
		return watched->plan.writable;
	return watched->plan.present || watched->checked || watched->events || watched->base.folder ||
	       watched->base.files.len;
}

/* Fails if something could not be read. */
static int sweep(struct guard *guard, struct err *err)
{
	unread_check(err);
	watch_collect(guard);
	for (size_t i = 0; i < guard->watched.len; i++)
		if (needs_last_check(guard->watched.items[i]))
			check(guard, guard->watched.items[i]);
	screen_patterns(guard);
	screen_repositories(guard, true);
	marks_update(guard);
	known_end(guard);
	return unread_check(err);
}

static void sweep_last(struct guard *guard)
{
	struct err err;

	if (!guard->ended) {
		/* The kernel ends pid 1 only after every other process of its namespace. */
		process_signal(guard->sandbox, SIGKILL);
		process_ended(guard->sandbox, -1);
		guard->ended = true;
	}
	int r = sweep(guard, &err);

	if (r < 0 && sweep(guard, &err) < 0)
		guard_tell(guard, "%s; check what the command left there before you run git or an editor",
			   err.cause);
	vec_each(permit, &guard->permits)
		permit_end(permit);
}

_Noreturn void guard_run(struct guard *guard, int user_ns)
{
	struct err err = { 0 };
	int r = prepare(guard, user_ns, &err);

	if (r == 0 && next_order(guard) != GUARD_BEGIN)
		_exit(0);
	if (r == 0 && (r = cover_visit(guard, begin, &err)) < 0 && !err.code)
		err_set(&err, -r, "enter the sandbox to guard protected files");
	if (r < 0)
		child_exit(guard->channel, r, &err);
	marks_update(guard);
	guard->ready = true;
	guard->look_ms = now_ms() + FIRST_LOOK_MS;
	guard->orphaned = msg_send(guard->channel, GUARD_READY, NULL, 0) < 0;
	while (!guard->orphaned && !guard->stopping && wait_for_changes(guard))
		check_changed(guard);
	sweep_last(guard);
	if (guard->orphaned)
		spans_end_orphaned();
	/* Closing inotify and the last hold on the mounts takes milliseconds, which nobody need wait for. */
	close(STDERR_FILENO);
	shutdown(guard->channel, SHUT_WR);
	_exit(0);
}
