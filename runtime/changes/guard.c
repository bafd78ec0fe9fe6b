#include "runtime/changes/guard.h"

#include <signal.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/user.h"
#include "runtime/changes/guard_process.h"

static int open_namespace(pid_t pid, const char *type, struct err *err)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/%s", pid, type);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? err_set(err, errno, "open %s to guard the sandbox's files", path) : fd;
}

static _Noreturn void become_guard(struct guard *guard, int user_ns, int mount_ns)
{
	struct arena arena = { 0 };
	sigset_t all;

	/* Whatever ends the launcher or its process group must not end us. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	int keep[] = { STDERR_FILENO, guard->channel, guard->sandbox, user_ns, mount_ns };

	if (fd_close_others(0, keep, ARRAY_LEN(keep)) < 0)
		_exit(EXIT_HEDGEROW);
	guard->quarantine = path_join(&arena, user_dir_path(&arena, USER_DIR_DATA), "quarantine");
	guard->watched = arena_alloc(&arena, (guard->plan->paths.len + 1) * sizeof(*guard->watched));
	process_forget_origin("hedgerow-guard");
	guard_run(guard, user_ns, mount_ns);
}

int guard_start(struct guard_link *guard, const struct guard_plan *plan, pid_t pid, int pidfd,
		struct err *err)
{
	auto_fd int user_ns = -1;
	auto_fd int mount_ns = -1;
	int ends[2];

	*guard = (struct guard_link){ .pid = -1, .channel = -1 };
	if (!plan)
		return 0;
	TRY(mount_ns = open_namespace(pid, "mnt", err));
	if (!user_is_real_root())
		TRY(user_ns = open_namespace(pid, "user", err));
	TRY(msg_channel(ends, err));
	auto_fd int ours = ends[0];
	auto_fd int theirs = ends[1];

	guard->pid = fork();
	if (guard->pid < 0)
		return err_set(err, errno, "start the process that guards protected files");
	if (guard->pid == 0)
		become_guard(&(struct guard){ .plan = plan, .channel = theirs, .sandbox = pidfd }, user_ns,
			     mount_ns);
	guard->channel = fd_take(&ours);
	return 0;
}

int guard_begin(struct guard_link *guard, struct err *err)
{
	if (guard->channel < 0)
		return 0;
	return msg_tell(guard->channel, "the process that guards protected files", GUARD_BEGIN, NULL, 0, -1,
			err);
}

void guard_finish(struct guard_link *guard)
{
	/* The end of its channel also has it sweep and exit. */
	if (guard->channel >= 0 && msg_send(guard->channel, GUARD_FINISH, NULL, 0) < 0)
		shutdown(guard->channel, SHUT_WR);
}
