/*
 * The guard stands in the sandbox's mount namespace, so that it can see and restore mounts there, but keeps
 * the host's root as its own. It is in no pid namespace that the command can see.
 */
#include "runtime/changes/guard/guard_process.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "runtime/changes/guard/watch.h"

enum {
	SETTLE_MS = 10, /* a command that ends sooner never takes one of the user's few inotify instances */
	POLL_MS = 100,	/* between sweeps, if there is no inotify to be had */
};

void guard_tell(struct guard *guard, const char *format, ...)
{
	char text[MSG_BODY_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	struct pollfd room = { .fd = guard->channel, .events = POLLOUT };

	/* A stopped launcher reads nothing, and must not stall the watch. */
	if (!guard->ended && poll(&room, 1, 0) == 0)
		return;
	if (guard->orphaned || msg_send(guard->channel, MSG_NOTICE, text, strlen(text)) < 0)
		say("%s", text);
}

bool changed_in_run(const struct guard *guard, const char *path)
{
	const struct timespec *began = &guard->plan->files->began;
	struct stat about;

	if (lstat(path, &about) < 0)
		return false;
	/* Some file systems keep whole seconds. */
	return about.st_ctim.tv_sec > began->tv_sec ||
	       (about.st_ctim.tv_sec == began->tv_sec &&
		(!about.st_ctim.tv_nsec || about.st_ctim.tv_nsec >= began->tv_nsec));
}

static int enter_sandbox(struct guard *guard, int user_ns, int mount_ns)
{
	auto_fd int host_root = open("/", O_PATH | O_CLOEXEC);

	if (host_root < 0 || (user_ns >= 0 && setns(user_ns, CLONE_NEWUSER) < 0) ||
	    setns(mount_ns, CLONE_NEWNS) < 0)
		return -errno;
	guard->inner_root = open("/", O_PATH | O_CLOEXEC);
	return guard->inner_root < 0 || fchdir(host_root) < 0 || chroot(".") < 0 ? -errno : 0;
}

static uint32_t next_order(struct guard *guard)
{
	auto_msg struct msg msg = { 0 };

	if (msg_receive(guard->channel, &msg) == 0)
		return msg.type;
	guard->orphaned = true;
	return 0;
}

/* Returns whether the run goes on. */
static bool wait_for_changes(struct guard *guard, int timeout_ms)
{
	struct pollfd fds[] = {
		{ .fd = guard->channel, .events = POLLIN },
		{ .fd = changes_fd(guard->changes), .events = POLLIN },
	};

	if (poll(fds, ARRAY_LEN(fds), timeout_ms) <= 0 || !fds[0].revents)
		return true;
	guard->ended = next_order(guard) == GUARD_FINISH;
	return false;
}

static void check_changed(struct guard *guard)
{
	changes_collect(guard->changes);
	for (size_t i = 0; i < guard->plan->paths.len && !guard->stopping; i++) {
		if (!guard->watched[i].events)
			continue;
		changes_watch(guard->changes, i);
		guard_check(guard, i);
	}
}

/* One check can note events for the paths before it. */
static bool any_changed(const struct guard *guard)
{
	for (size_t i = 0; i < guard->plan->paths.len; i++)
		if (guard->watched[i].events)
			return true;
	return false;
}

static void watch(struct guard *guard)
{
	for (size_t i = 0; i < guard->plan->paths.len; i++)
		guard_check_first(guard, i);
	if (!wait_for_changes(guard, SETTLE_MS))
		return;
	guard->changes = changes_open(guard->plan, guard->watched);
	do
		check_changed(guard);
	while (!guard->stopping && wait_for_changes(guard, any_changed(guard)		    ? 0
							   : changes_fd(guard->changes) < 0 ? POLL_MS
											    : -1));
}

static void sweep_last(struct guard *guard)
{
	if (!guard->ended) {
		/* The kernel ends pid 1 only after every other process of its namespace. */
		process_signal(guard->sandbox, SIGKILL);
		process_ended(guard->sandbox, -1);
		guard->ended = true;
	}
	changes_collect(guard->changes);
	for (size_t i = 0; i < guard->plan->paths.len; i++)
		if (guard->plan->paths.items[i].writable)
			guard_check(guard, i);
	screen_patterns(guard);
	screen_repositories(guard);
}

_Noreturn void guard_run(struct guard *guard, int user_ns, int mount_ns)
{
	if (next_order(guard) != GUARD_BEGIN)
		_exit(0);
	int r = enter_sandbox(guard, user_ns, mount_ns);

	if (r < 0) {
		guard_tell(guard, "cannot enter the sandbox to guard protected files: %s", strerror(-r));
		process_signal(guard->sandbox, SIGKILL);
		_exit(EXIT_HEDGEROW);
	}
	watch(guard);
	sweep_last(guard);
	/* Closing inotify and the last hold on the mounts takes milliseconds, which nobody need wait for. */
	close(STDERR_FILENO);
	shutdown(guard->channel, SHUT_WR);
	_exit(0);
}
