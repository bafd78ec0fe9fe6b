/*
 * The warden stands in the sandbox's mount namespace, so that it can see and restore mounts there, but keeps
 * the host's root as its own. It is in no pid namespace that the command can see.
 */
#include "runtime/changes/guard_process.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "runtime/changes/watch.h"

enum {
	SETTLE_MS = 10, /* a command that ends sooner never takes one of the user's few inotify instances */
	POLL_MS = 100,	/* between sweeps, if there is no inotify to be had */
};

void warden_tell(struct warden *warden, const char *format, ...)
{
	char text[MSG_BODY_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	struct pollfd room = { .fd = warden->channel, .events = POLLOUT };

	/* A stopped launcher reads nothing, and must not stall the watch. */
	if (!warden->ended && poll(&room, 1, 0) == 0)
		return;
	if (warden->orphaned || msg_send(warden->channel, MSG_NOTICE, text, strlen(text)) < 0)
		say("%s", text);
}

bool changed_in_run(const struct warden *warden, const char *path)
{
	const struct timespec *began = &warden->plan->files->began;
	struct stat about;

	if (lstat(path, &about) < 0)
		return false;
	/* Some file systems keep whole seconds. */
	return about.st_ctim.tv_sec > began->tv_sec ||
	       (about.st_ctim.tv_sec == began->tv_sec &&
		(!about.st_ctim.tv_nsec || about.st_ctim.tv_nsec >= began->tv_nsec));
}

static int enter_sandbox(struct warden *warden, int user_ns, int mount_ns)
{
	auto_fd int host_root = open("/", O_PATH | O_CLOEXEC);

	if (host_root < 0 || (user_ns >= 0 && setns(user_ns, CLONE_NEWUSER) < 0) ||
	    setns(mount_ns, CLONE_NEWNS) < 0)
		return -errno;
	warden->inner_root = open("/", O_PATH | O_CLOEXEC);
	return warden->inner_root < 0 || fchdir(host_root) < 0 || chroot(".") < 0 ? -errno : 0;
}

static uint32_t next_order(struct warden *warden)
{
	auto_msg struct msg msg = { 0 };

	if (msg_receive(warden->channel, &msg) == 0)
		return msg.type;
	warden->orphaned = true;
	return 0;
}

/* Returns whether the run goes on. */
static bool wait_for_changes(struct warden *warden, int timeout_ms)
{
	struct pollfd fds[] = {
		{ .fd = warden->channel, .events = POLLIN },
		{ .fd = changes_fd(warden->changes), .events = POLLIN },
	};

	if (poll(fds, ARRAY_LEN(fds), timeout_ms) <= 0 || !fds[0].revents)
		return true;
	warden->ended = next_order(warden) == GUARD_FINISH;
	return false;
}

static void check_changed(struct warden *warden)
{
	changes_collect(warden->changes);
	for (size_t i = 0; i < warden->plan->paths.len && !warden->stopping; i++) {
		if (!warden->watched[i].events)
			continue;
		changes_watch(warden->changes, i);
		warden_check(warden, i);
	}
}

/* One check can note events for the paths before it. */
static bool any_changed(const struct warden *warden)
{
	for (size_t i = 0; i < warden->plan->paths.len; i++)
		if (warden->watched[i].events)
			return true;
	return false;
}

static void watch(struct warden *warden)
{
	for (size_t i = 0; i < warden->plan->paths.len; i++)
		warden_check_first(warden, i);
	if (!wait_for_changes(warden, SETTLE_MS))
		return;
	warden->changes = changes_open(warden->plan, warden->watched);
	do
		check_changed(warden);
	while (!warden->stopping && wait_for_changes(warden, any_changed(warden)	       ? 0
							     : changes_fd(warden->changes) < 0 ? POLL_MS
											       : -1));
}

static void sweep_last(struct warden *warden)
{
	if (!warden->ended) {
		/* The kernel ends pid 1 only after every other process of its namespace. */
		process_signal(warden->sandbox, SIGKILL);
		process_ended(warden->sandbox, -1);
		warden->ended = true;
	}
	changes_collect(warden->changes);
	for (size_t i = 0; i < warden->plan->paths.len; i++)
		if (warden->plan->paths.items[i].writable)
			warden_check(warden, i);
	screen_patterns(warden);
	screen_repositories(warden);
}

_Noreturn void warden_run(struct warden *warden, int user_ns, int mount_ns)
{
	if (next_order(warden) != GUARD_BEGIN)
		_exit(0);
	int r = enter_sandbox(warden, user_ns, mount_ns);

	if (r < 0) {
		warden_tell(warden, "cannot enter the sandbox to guard protected files: %s", strerror(-r));
		process_signal(warden->sandbox, SIGKILL);
		_exit(EXIT_HEDGEROW);
	}
	watch(warden);
	sweep_last(warden);
	/* Closing inotify and the last hold on the mounts takes milliseconds, which nobody need wait for. */
	close(STDERR_FILENO);
	shutdown(warden->channel, SHUT_WR);
	_exit(0);
}
