#include "runtime/changes/guard/guard.h"

#include <signal.h>
#include <sys/socket.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/user.h"
#include "runtime/changes/guard/internal.h"

#define GUARD "the process that guards protected files"

static _Noreturn void become_guard(struct guard *guard, int user_ns)
{
	sigset_t all;

	/* Whatever ends the launcher must not end us. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	fd_raise_limit();
	guard->data = user_dir_path(&guard->arena, USER_DIR_DATA);
	process_helper_path(&guard->arena, "hedgerow-history", &guard->history_helper, &(struct err){ 0 });
	vec_each(path, &guard->plan->granted)
		vec_push(&guard->arena, &guard->permits, permit_begin(*path, &(struct err){ 0 }));
	child_forget("hedgerow-guard", guard->plan);
	guard_run(guard, user_ns);
}

int guard_start(struct guard_link *guard, const struct guard_plan *plan, const struct record *record,
		pid_t pid, int pidfd, struct err *err)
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
		become_guard(&(struct guard){ .plan = plan,
					      .files = plan->files,
					      .record = record,
					      .channel = guard->channel,
					      .sandbox = pidfd,
					      .mount_ns = mount_ns,
					      .inner_root = -1,
					      .store = -1 },
			     user_ns);
	return 0;
}

int guard_begin(struct guard_link *guard, struct err *err)
{
	/* A guard that has failed left its cause on the channel. */
	int r = guard->channel < 0 ? 0 : msg_send(guard->channel, GUARD_BEGIN, NULL, 0);

	return r < 0 && r != -EPIPE ? err_set(err, -r, "write to " GUARD) : 0;
}

int guard_ready(struct guard_link *guard, struct err *err)
{
	while (guard->channel >= 0) {
		auto_msg struct msg msg = { 0 };

		TRY(msg_next(guard->channel, GUARD, &msg, err));
		if (msg.type == GUARD_READY)
			break;
		say("%s", msg.body);
	}
	return 0;
}

void guard_finish(struct guard_link *guard)
{
	/* The end of its channel also has it sweep and exit. */
	if (guard->channel >= 0 && msg_send(guard->channel, GUARD_FINISH, NULL, 0) < 0)
		shutdown(guard->channel, SHUT_WR);
}
