#include "runtime/supervise/start.h"

#include <poll.h>
#include <signal.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/process.h"
#include "runtime/sandbox/sandbox.h"

/* A command that is its own pid 1 loses the death signal when it changes ids, and can clear it. */
static int tether(struct started *started, struct err *err)
{
	auto_fd int launcher = process_open(getpid());
	int sandbox = started->sandbox.pidfd;
	struct child_options options = { "the process that ties the sandbox to the launcher",
					 CHILD_OWN_SESSION | CHILD_NO_STDIO, CHILD_KEEP(launcher, sandbox),
					 .title = "hedgerow-tether" };

	if (launcher < 0)
		return err_set(err, -launcher, "tie the sandbox to the launcher");
	started->tether = child_fork(&options, NULL, err);
	if (started->tether)
		return started->tether;
	TEMP_FAILURE_RETRY(poll((struct pollfd[]){ { launcher, POLLIN }, { sandbox, POLLIN } }, 2, -1));
	/* While we run, nothing in the container can open our program for writing. */
	_exit(process_signal(sandbox, SIGKILL) < 0 || !process_ended(sandbox, -1));
}

/* A gateway adds a link and default routes to whichever namespace it is given. */
static int attach_network(struct started *started, struct err *err)
{
	const struct sandbox *sandbox = &started->sandbox;

	if (started->network.channel < 0 || sandbox->own_network)
		return network_attach(&started->network, sandbox->pid, sandbox->pidfd, err);
	err_msg(err, EINVAL, "network rules cannot be enforced in the host's network namespace");
	return err_remedy(err, "give the sandbox one of its own in linux.namespaces");
}

static int prepare(const struct start_options *options, struct started *started, struct err *err)
{
	const struct launch *launch = &options->launch;
	struct sandbox *sandbox = &started->sandbox;
	bool networked = options->network.config != NULL;
	struct spawn_options spawn = {
		.own_network = networked && options->network.dial_netns,
		/* Changing ids hides a process's namespaces from an unprivileged launcher, so that must wait.
		 */
		.pause = launch->join < 0 && (options->mounted || launch_changes_user(launch)),
		.clone = options->cgroup && options->cgroup->dirs.len ? cgroup_clone : NULL,
		.cgroup = options->cgroup,
	};

	if (networked)
		TRY(network_begin(&started->network, &options->network, err));
	TRY(sandbox_spawn(sandbox, launch, spawn, err));
	if (options->spawned)
		TRY(options->spawned(options->context, sandbox, err));
	if (options->cgroup)
		TRY(cgroup_enter(options->cgroup, sandbox->pid, err));
	TRY(sandbox_map(sandbox, launch, err));
	TRY(attach_network(started, err));
	TRY(guard_start(&started->guard, options->guard, options->record, sandbox->pid, sandbox->pidfd, err));
	if (launch->tied && !launch->init && launch->join < 0)
		TRY(tether(started, err));
	if (options->meanwhile)
		TRY(options->meanwhile(options->context, started, err));
	TRY(sandbox_await(sandbox, launch, err));
	if (spawn.pause) {
		if (options->mounted)
			TRY(options->mounted(options->context, sandbox, err));
		TRY(sandbox_proceed(sandbox, err));
		TRY(sandbox_await(sandbox, launch, err));
	}
	TRY(guard_begin(&started->guard, err));
	TRY(network_ready(&started->network, err));
	return guard_ready(&started->guard, err);
}

int start_prepare(const struct start_options *options, struct started *started, struct err *err)
{
	*started = (struct started)STARTED_INIT;
	if (prepare(options, started, err) == 0)
		return 0;
	/* If the sandbox failed first, what broke here was only a consequence. */
	sandbox_last_words(&started->sandbox, err);
	start_abort(started);
	if (options->launch.native && !options->launch.bare)
		diagnose_start(err);
	return err_negative(err->code);
}

int start_release(const struct start_options *options, struct started *started, struct err *err)
{
	return sandbox_release(&started->sandbox, &options->launch, err);
}

void start_abort(struct started *started)
{
	sandbox_destroy(&started->sandbox);
	fd_close(&started->network.channel);
	fd_close(&started->guard.channel);
	if (started->tether > 0)
		process_wait(started->tether);
	started->tether = 0;
}
