/* Runs a bundle's hooks. */
#include <inttypes.h>
#include <limits.h>
#include <signal.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/oci/internal.h"

enum {
	QUOTED_MAX = 400
};

static _Noreturn void become_hook(const struct oci_hook *hook, const struct hook_call *call, int input,
				  int output)
{
	const char *alone[] = { hook->path, NULL }, *none[] = { NULL };
	char **env = hook->env.len ? (char **)hook->env.items : call->inherit_env ? environ : (char **)none;

	process_reset_signals();
	if (setpgid(0, 0) == 0 && dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
	    dup2(output, STDERR_FILENO) >= 0) {
		/* An engine may have removed the bundle by the time of poststop. */
		if (!call->cwd || chdir(call->cwd) == 0 || chdir("/") == 0)
			execve(hook->path, (char **)(hook->args.len ? hook->args.items : alone), env);
	}
	dprintf(STDERR_FILENO, "%m");
	_exit(EXIT_NOT_FOUND);
}

static bool ends_in_time(const struct oci_hook *hook, pid_t pid)
{
	if (!hook->timeout.set || hook->timeout.value > INT_MAX / 1000)
		return true;
	auto_fd int pidfd = process_open(pid);

	return pidfd >= 0 && process_ended(pidfd, (int)hook->timeout.value * 1000);
}

static int report(const struct oci_hook *hook, const struct hook_call *call, int status, int output,
		  struct err *err)
{
	char tail[QUOTED_MAX + 1] = "";
	off_t size = lseek(output, 0, SEEK_END);
	bool spoke = pread(output, tail, QUOTED_MAX, size > QUOTED_MAX ? size - QUOTED_MAX : 0) > 0;

	return err_msg(err, ECANCELED, "the %s hook %s failed with status %d%s%s", call->stage, hook->path,
		       status, spoke ? ": " : "", text_trim(tail));
}

int hook_run(const struct oci_hook *hook, const struct hook_call *call, struct err *err)
{
	/* Unlike pipes, files cannot stall us if it leaves its input unread, or a daemon on its output. */
	auto_fd int input = file_in_memory(call->state);
	auto_fd int output = file_in_memory((struct bytes){ "", 0 });

	if (input < 0 || output < 0)
		return err_set(err, input < 0 ? -input : -output, "prepare the %s hook", call->stage);
	pid_t pid = child_fork(&(struct child_options){ hook->path, CHILD_KEEP(input, output) }, NULL, err);

	if (pid < 0)
		return err_prefix(err, "the %s hook", call->stage);
	if (pid == 0)
		become_hook(hook, call, input, output);
	bool late = !ends_in_time(hook, pid);

	if (late && kill(-pid, SIGKILL) < 0)
		kill(pid, SIGKILL);
	int status = process_wait(pid);

	if (late)
		return err_msg(err, ETIMEDOUT, "the %s hook %s ran past its timeout of %" PRId64 " s",
			       call->stage, hook->path, hook->timeout.value);
	if (status < 0)
		return err_set(err, -status, "wait for the %s hook %s", call->stage, hook->path);
	return status ? report(hook, call, status, output, err) : 0;
}

int hooks_run(const struct oci_hook_list *hooks, const struct hook_call *call, struct err *err)
{
	vec_each(hook, hooks)
		TRY(hook_run(hook, call, err));
	return 0;
}
