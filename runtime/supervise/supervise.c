#include "runtime/supervise/supervise.h"

#include <limits.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "base/units.h"
#include "runtime/sandbox/protocol.h"
#include "runtime/supervise/internal.h"

enum {
	GRACE_MS = 2000,
	RUNNING = -1
};

struct supervisor {
	struct supervision *asked;
	struct started started;
	struct terminal terminal;
	struct streams streams;
	struct notices notices;
	struct job job;
	uint64_t deadline; /* 0: none */
	timer_t waker;
	bool timed_out, unguarded;
	int status;
};

/* A stopped launcher could not enforce the limit, so a timer continues it. */
static int set_deadline(struct supervisor *self, struct err *err)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT };
	uint64_t ms = self->asked->timeout_ms;
	struct itimerspec when = { .it_value = { (time_t)(ms / 1000), (long)(ms % 1000) * 1000000 },
				   .it_interval = { 1 } };

	if (!ms)
		return 0;
	if (timer_create(CLOCK_MONOTONIC, &event, &self->waker) < 0)
		return err_set(err, errno, "create a timer for the timeout");
	self->deadline = now_ms() + ms;
	return timer_settime(self->waker, 0, &when, NULL) < 0 ? err_set(err, errno, "set the timeout") : 0;
}

static void kill_all(const struct supervisor *self)
{
	/* With no pid namespace, the process group is all that we can reach. */
	if (self->asked->start.launch.bare || !self->job.init)
		job_send(&self->job, SIGKILL, true);
	else
		process_signal(self->started.sandbox.pidfd, SIGKILL);
}

/* Returns how long poll may wait. */
static int watch_deadline(struct supervisor *self)
{
	uint64_t now = now_ms();

	if (!self->deadline)
		return -1;
	if (now < self->deadline)
		return (int)MIN(self->deadline - now, INT_MAX);
	if (self->timed_out)
		kill_all(self);
	else
		job_send(&self->job, self->asked->stop_signal ? self->asked->stop_signal : SIGTERM, true);
	self->timed_out = true;
	self->deadline = now + GRACE_MS;
	return GRACE_MS;
}

static int next_timeout(struct supervisor *self)
{
	int limit = watch_deadline(self), alert = alerts_step(&self->notices.alerts);

	return limit < 0 || alert < 0 ? MAX(limit, alert) : MIN(limit, alert);
}

static void on_exit_seen(struct supervisor *self)
{
	int status = process_wait(self->started.sandbox.pid);

	self->status = status < 0 ? EXIT_HEDGEROW : status;
	self->started.sandbox.pid = 0;
}

static void on_command_ended(struct supervisor *self, int status)
{
	const struct start_options *start = &self->asked->start;

	if (start->launch.joinable) {
		namespaces_release();
		fd_close(&self->started.sandbox.channel);
	}
	/* If nothing is stored, nobody needs to wait while the kernel takes the namespaces down. */
	if (self->asked->stored || (start->cgroup && start->cgroup->dirs.len))
		return;
	self->status = status;
	self->started.sandbox.pid = 0;
}

static void on_init_message(struct supervisor *self)
{
	auto_msg struct msg msg = { 0 };

	if (msg_receive(self->started.sandbox.channel, &msg) < 0)
		fd_close(&self->started.sandbox.channel);
	else if (msg.type == SANDBOX_STOPPED)
		job_on_stop(&self->job, *(const int *)msg.body);
	else if (msg.type == SANDBOX_EXITED)
		on_command_ended(self, *(const int *)msg.body);
}

static void on_network_message(struct supervisor *self)
{
	if (notices_receive(&self->notices, self->started.network.channel, self->asked->quiet))
		return;
	fd_close(&self->started.network.channel);
	if (!process_ended(self->started.sandbox.pidfd, 0))
		notices_post(&self->notices, "the forwarder has died, so the sandbox's network is closed; "
					     "start the command again");
}

static void on_guard_message(struct supervisor *self)
{
	if (notices_receive(&self->notices, self->started.guard.channel, false))
		return;
	fd_close(&self->started.guard.channel);
	self->unguarded = !process_ended(self->started.sandbox.pidfd, 0);
	if (self->unguarded) {
		kill_all(self);
		notices_post(&self->notices,
			     "the protected paths are no longer guarded, so the command was killed");
	}
}

static void on_ssh_message(struct supervisor *self)
{
	if (notices_receive(&self->notices, *self->asked->ssh_agent, self->asked->quiet))
		return;
	fd_close(self->asked->ssh_agent);
	notices_post(&self->notices, "the ssh agent's filter has died; start the command again");
}

static void on_signal(struct supervisor *self)
{
	job_on_signal(&self->job);
}

static void on_keys(struct supervisor *self)
{
	if (terminal_step(&self->terminal))
		job_give_terminal(&self->job);
}

static void on_input(struct supervisor *self)
{
	feed_step(&self->streams.input);
}

static void wait_once(struct supervisor *self)
{
	const struct {
		struct pollfd wanted;
		void (*handle)(struct supervisor *self);
	} sources[] = {
		{ { self->job.init ? self->started.sandbox.channel : -1, POLLIN }, on_init_message },
		{ { self->started.sandbox.pidfd, POLLIN }, on_exit_seen },
		{ { self->job.signals, POLLIN }, on_signal },
		{ { self->started.network.channel, POLLIN }, on_network_message },
		{ { self->started.guard.channel, POLLIN }, on_guard_message },
		{ { self->asked->ssh_agent ? *self->asked->ssh_agent : -1, POLLIN }, on_ssh_message },
		{ terminal_interest(&self->terminal), on_keys },
		{ feed_interest(&self->streams.input), on_input },
	};
	struct pollfd fds[ARRAY_LEN(sources)];

	for (size_t i = 0; i < ARRAY_LEN(sources); i++)
		fds[i] = sources[i].wanted;
	if (poll(fds, ARRAY_LEN(fds), next_timeout(self)) <= 0)
		return;
	for (size_t i = 0; i < ARRAY_LEN(sources) && self->status == RUNNING; i++)
		if (fds[i].revents)
			sources[i].handle(self);
}

static int begin(struct supervisor *self, struct err *err)
{
	struct supervision *asked = self->asked;

	TRY(streams_plan(&self->streams, asked, &self->terminal, err));
	TRY(start_prepare(&asked->start, &self->started, err));
	TRY(job_begin(&self->job, err));
	TRY(terminal_attach(&self->terminal, self->started.sandbox.terminal, err));
	TRY(streams_start(&self->streams, &self->terminal, err));
	TRY(set_deadline(self, err));
	TRY(start_release(&asked->start, &self->started, err));
	if (asked->running)
		TRY(asked->running(asked->context, &self->started, err));
	if (!asked->keep_stdio)
		streams_release(&self->streams, &self->terminal, self->started.sandbox.input >= 0);
	return 0;
}

/* The ssh agent's filter still needs the network. The other two are asked first, to finish side by side. */
static void hear_helpers_out(struct supervisor *self)
{
	struct started *started = &self->started;
	const int *ssh = self->asked->ssh_agent;

	if (ssh && shutdown(*ssh, SHUT_WR) == 0)
		while (notices_receive(&self->notices, *ssh, self->asked->quiet))
			continue;
	if (started->network.channel >= 0)
		network_finish(&started->network);
	if (started->guard.channel >= 0)
		guard_finish(&started->guard);
	while (started->network.channel >= 0 &&
	       notices_receive(&self->notices, started->network.channel, self->asked->quiet))
		continue;
	while (started->guard.channel >= 0 && notices_receive(&self->notices, started->guard.channel, false))
		continue;
}

static void end(struct supervisor *self)
{
	const struct start_options *start = &self->asked->start;
	int input = self->started.sandbox.input;

	if (self->deadline)
		timer_delete(self->waker);
	if (self->status == RUNNING)
		start_abort(&self->started);
	/* A pid 1 that was killed has not reported the end, and a restart must not meet the old mounts. */
	namespaces_release();
	streams_finish(&self->streams, &self->notices);
	terminal_close(&self->terminal);
	self->terminal.master = -1;
	hear_helpers_out(self);
	if (input >= 0 && self->status != RUNNING)
		lseek(STDIN_FILENO, lseek(input, 0, SEEK_CUR), SEEK_SET);
	if (self->timed_out && start->launch.join >= 0)
		notices_post(&self->notices, "the check timed out; allow longer with --health-timeout");
	else if (self->timed_out)
		notices_post(&self->notices,
			     "the command timed out; allow longer with limits.timeout or --timeout");
	else if (self->status == 128 + SIGKILL && start->cgroup && cgroup_ran_out_of_memory(start->cgroup))
		notices_post(&self->notices,
			     "the command was killed at its memory limit; raise limits.memory or --memory");
	else if (self->status == 128 + SIGSYS && start->launch.native &&
		 start->launch.bundle->config.os.seccomp.default_action)
		notices_post(&self->notices,
			     "status 159 is SIGSYS, by which the seccomp filter ends a call of a foreign ABI "
			     "such as x32; "
			     "use a native build, or lift the filter with trusted_commands (in an image, "
			     "--security-opt seccomp=unconfined)");
	notices_finish(&self->notices);
	start_abort(&self->started);
	job_end(&self->job, self->status);
}

int supervise(struct supervision *supervision, struct err *err)
{
	struct supervisor self = { .asked = supervision, .started = STARTED_INIT, .status = RUNNING };

	self.notices = (struct notices){ supervision, &self.terminal,
					 .alerts = { &self.terminal, &self.streams.shown } };
	self.job = (struct job){ &self.started.sandbox, &self.terminal, supervision->start.launch.init,
				 .signals = -1 };
	terminal_plan(&self.terminal, supervision->terminal, supervision->no_stdin,
		      &supervision->start.launch);
	int r = begin(&self, err);

	while (r == 0 && self.status == RUNNING)
		wait_once(&self);
	end(&self);
	supervision->start.launch.tty_settings = NULL;
	supervision->told_to_end = self.job.told_to_end;
	return r < 0 ? r : self.unguarded ? EXIT_HEDGEROW : self.timed_out ? EXIT_TIMED_OUT : self.status;
}
