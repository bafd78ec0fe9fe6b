#include "runtime/changes/guard/guard.h"

#include <signal.h>
#include <sys/socket.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "base/user.h"
#include "runtime/changes/guard/guard_process.h"

#define GUARD "the process that guards protected files"

static _Noreturn void become_guard(struct guard *guard, int user_ns, int mount_ns)
{
	struct arena arena = { 0 };
	sigset_t all;

	/* Whatever ends the launcher must not end us. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	guard->quarantine = path_join(&arena, user_dir_path(&arena, USER_DIR_DATA), "quarantine");
	guard->watched = arena_alloc(&arena, (guard->plan->paths.len + 1) * sizeof(*guard->watched));
	child_forget("hedgerow-guard", guard->plan);
	guard_run(guard, user_ns, mount_ns);
}

int guard_start(struct guard_link *guard, const struct guard_plan *plan, pid_t pid, int pidfd,
		struct err *err)
{
	auto_fd int user_ns = -1;
	auto_fd int mount_ns = -1;

	*guard = (struct guard_link){ .pid = -1, .channel = -1 };
	if (!plan)
		return 0;
	TRY(mount_ns = process_namespace(pid, "mnt", err));
	if (!user_is_real_root())
		TRY(user_ns = process_namespace(pid, "user", err));
	struct child_options options = { GUARD, CHILD_OWN_SESSION | CHILD_NO_STDIO,
					 CHILD_KEEP(STDERR_FILENO, pidfd, user_ns, mount_ns) };

	TRY(guard->pid = child_fork(&options, &guard->channel, err));
	if (guard->pid == 0)
		become_guard(&(struct guard){ .plan = plan, .channel = guard->channel, .sandbox = pidfd },
			     user_ns, mount_ns);
	return 0;
}

int guard_begin(struct guard_link *guard, struct err *err)
{
	return guard->channel < 0 ? 0 : msg_tell(guard->channel, GUARD, GUARD_BEGIN, NULL, 0, -1, err);
}

void guard_finish(struct guard_link *guard)
{
	/* The end of its channel also has it sweep and exit. */
	if (guard->channel >= 0 && msg_send(guard->channel, GUARD_FINISH, NULL, 0) < 0)
		shutdown(guard->channel, SHUT_WR);
}
