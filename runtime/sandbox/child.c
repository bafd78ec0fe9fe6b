#include "runtime/sandbox/child.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "runtime/sandbox/landlock.h"

_Noreturn void child_fail(const struct child *child)
{
	child_exit(child->channel, -1, child->err);
}

static int step_part(struct child *child)
{
	const struct launch *launch = child->launch;
	int keep[] = { child->channel, launch->start_listener, launch->lookups, child->host_proc,
		       child->ruleset };
	int r = fd_close_others(3 + launch->preserve_fds, keep, ARRAY_LEN(keep));

	process_forget_origin("hedgerow-init");
	return r < 0 ? err_set(child->err, -r, "close the launcher's descriptors") : 0;
}

static int step_forget(struct child *child)
{
	struct oci_capabilities *sets = &child->process.capabilities;
	struct strlist *needed[] = { &child->process.args, &child->process.env, &sets->permitted,
				     &sets->effective,	   &sets->inheritable,	&sets->bounding };

	array_each(list, needed)
		**list = strlist_copy(&child->arena, *list);
	child_forget(NULL, NULL);
	return 0;
}

static int step_tie(struct child *child)
{
	return child->launch->tied ? child_tie(child->channel, child->err) : 0;
}

static int step_await_maps(struct child *child)
{
	auto_msg struct msg msg = { 0 };

	TRY(msg_expect(child->channel, LAUNCHER, SANDBOX_MAPPED, &msg, child->err));
	child->host_pid = *(const pid_t *)msg.body;
	return 0;
}

static int wait_for_launcher(struct child *child, bool load_filter)
{
	TRY(msg_tell(child->channel, LAUNCHER, SANDBOX_WAITING, NULL, 0, -1, child->err));
	/* The kernel takes long to compile it, and meanwhile the launcher's helpers get ready. */
	if (load_filter)
		TRY(program_load_filter(child));
	return msg_expect(child->channel, LAUNCHER, SANDBOX_PROCEED, NULL, child->err);
}

static int run_hooks(struct child *child, enum sandbox_phase phase)
{
	const struct launch *launch = child->launch;

	return launch->hook ? launch->hook(launch->context, phase, child->host_pid, child->err) : 0;
}

static int step_mounted(struct child *child)
{
	if (child->options.pause)
		TRY(wait_for_launcher(child, false));
	return run_hooks(child, PHASE_MOUNTED);
}

/* In the launcher's process group, kill(0) would reach the launcher's parent and its other children. */
static int step_session(struct child *child)
{
	return setsid() < 0 ? err_set(child->err, errno, "start a session") : 0;
}

static int step_leave_host(struct child *child)
{
	fd_close(&child->host_proc);
	fd_close(&child->root);
	if (chdir(child->process.cwd ? child->process.cwd : "/") < 0)
		return err_set(child->err, errno, "enter the working directory %s", child->process.cwd);
	/* A path through /proc can lead outside the root, and getcwd then fails. */
	auto_free char *cwd = getcwd(NULL, 0);

	return cwd ? 0
		   : err_set(child->err, errno, "find the working directory %s under the root",
			     child->process.cwd);
}

static void exit_by_signal(int number)
{
	_exit(128 + number);
}

/* The kernel spares a pid 1 every signal that it does not handle, but a created container must be stoppable.
 */
static void end_on_signals(void)
{
	static const int ending[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPWR };

	process_reset_signals();
	array_each(number, ending)
		signal(*number, exit_by_signal);
}

static int step_await_start(struct child *child)
{
	int listener = child->launch->start_listener;

	TRY(wait_for_launcher(child, child->filter_early));
	/* Not sooner, because the launcher's helpers enter our namespaces until the network is ready. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return err_set(child->err, errno, "make the process undumpable");
	if (listener >= 0) {
		end_on_signals();
		fd_close(&child->channel);
		child->channel = TEMP_FAILURE_RETRY(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
		if (child->channel < 0)
			return err_set(child->err, errno, "wait for the start command");
		close(listener);
	}
	return run_hooks(child, PHASE_STARTING);
}

enum {
	NEW = 1,
	JOIN = 2,
	BARE = 4,
	CONFINED = NEW | JOIN,
	ALL = CONFINED | BARE
};

static const struct step {
	int (*run)(struct child *child);
	unsigned kinds;
} steps[] = {
	{ step_part, ALL },
	{ step_forget, JOIN }, /* among the container's processes, so at once */
	{ step_session, ALL },
	{ step_loopback, NEW }, /* needs no id map, so it overlaps the launcher's work */
	{ step_await_maps, ALL },
	{ step_late_namespaces, CONFINED }, /* the launcher has placed us in our cgroup */
	{ step_find_root, NEW }, /* with the launcher's ids, which may be the only ones that reach it */
	{ step_adopt_ids, CONFINED },
	{ step_protect_input, NEW },
	{ step_mount_root, NEW },
	{ step_mounts, NEW }, /* a new /proc needs the old one visible */
	{ step_devices, NEW },
	{ step_mounted, NEW },
	{ step_kernel_settings, NEW },
	{ step_masks, NEW },
	{ step_pivot, NEW },
	{ step_console, ALL },
	{ step_seal, NEW }, /* /dev/console was the last mount point */
	{ step_landlock, CONFINED },
	{ step_labels, CONFINED },
	{ step_rlimits, CONFINED },
	{ step_credentials, CONFINED },
	{ step_tie, ALL },	  /* changing ids clears the death signal */
	{ step_leave_host, ALL }, /* after the pivot, and with the command's own rights */
	{ step_find_program, ALL },
	{ step_forget, NEW | BARE }, /* a compiled config points into the policy, so not sooner */
	{ step_await_start, ALL },
};

_Noreturn void child_main(struct child *child)
{
	const struct launch *launch = child->launch;
	unsigned kind = launch->bare ? BARE : launch->join >= 0 ? JOIN : NEW;
	const struct opt_uint *wanted = &child->process.user.umask;
	mode_t inherited = umask(0);

	array_each(step, steps)
		if (step->kinds & kind && step->run(child) < 0)
			child_fail(child);
	umask(wanted->set ? (mode_t)wanted->value : launch->native ? inherited : 022);
	if (launch->init)
		init_main(child);
	program_run(child);
	child_fail(child);
}
