/*
 * Our pid 1. It starts the command in a process group of its own, reaps orphans, passes signals on, and tells
 * the launcher when the command stops or ends. When it exits, the kernel kills whatever is left in the
 * namespace.
 */
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "runtime/sandbox/child.h"

struct init {
	struct child *child;
	pid_t command;
	bool failed; /* set by the command's process, while it shares our memory */
};

static int become_command(void *context)
{
	struct init *init = context;
	struct child *child = init->child;

	/* With no pid namespace, nothing else would end the command along with us. */
	if (setpgid(0, 0) < 0 || (child->launch->bare && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0) ||
	    (child->terminal >= 0 && !child->launch->background && tcsetpgrp(child->terminal, getpid()) < 0))
		err_set(child->err, errno, "give the command a process group");
	else
		program_run(child);
	init->failed = true;
	_exit(EXIT_HEDGEROW);
}

static int start_command(struct init *init)
{
	struct child *child = init->child;
	/* execvpe may copy argv to the stack. */
	size_t size = (256u << 10) + (child->process.args.len & ~(size_t)1) * sizeof(char *);
	char *stack =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	/* Sharing our memory until the exec spares a copy of the page tables. A probe never execs. */
	int flags = SIGCHLD | (child->launch->probe ? 0 : CLONE_VM | CLONE_VFORK);

	init->command = stack == MAP_FAILED ? -1 : clone(become_command, stack + size, flags, init);
	if (init->command < 0)
		return err_set(child->err, errno, "start the command");
	return init->failed ? err_negative(child->err->code) : credentials_settle(child);
}

/* Taking the namespaces down is slow, so the launcher need not wait for it if we are the last process. */
static _Noreturn void finish(struct child *child, int status)
{
	fd_close(&child->terminal);
	if (getpid() == 1 && !(kill(-1, 0) < 0 && errno == ESRCH))
		_exit(status);
	/* The launcher hangs up once it has let go of the namespaces. */
	if (msg_send(child->channel, SANDBOX_EXITED, &status, sizeof(status)) == 0 && child->launch->joinable)
		poll(&(struct pollfd){ child->channel, POLLRDHUP }, 1, -1);
	_exit(status);
}

static void reap(const struct init *init)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED));) {
		/* The command is our child until we see it end, so nothing else would tell us of that. */
		if (pid < 0)
			_exit(EXIT_HEDGEROW);
		if (pid != init->command)
			continue;
		if (!WIFSTOPPED(status))
			finish(init->child, process_status(status));
		msg_send(init->child->channel, SANDBOX_STOPPED, &(int){ WSTOPSIG(status) }, sizeof(int));
	}
}

static void pass_on(const struct init *init, struct signal_order order)
{
	if (!order.whole_group || kill(-init->command, order.signal) < 0)
		kill(init->command, order.signal);
}

static void on_signal(const struct init *init, int signals)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGCHLD)
		reap(init);
	else
		pass_on(init, (struct signal_order){ (int)info.ssi_signo, info.ssi_code == SI_KERNEL });
}

static void on_message(const struct init *init)
{
	struct child *child = init->child;
	auto_msg struct msg msg = { 0 };

	if (msg_receive(child->channel, &msg) < 0) {
		if (child->launch->tied)
			_exit(EXIT_HEDGEROW);
		fd_close(&child->channel);
	} else if (msg.type == SANDBOX_SIGNAL) {
		pass_on(init, *(const struct signal_order *)msg.body);
	} else if (msg.type == SANDBOX_FOREGROUND) {
		tcsetpgrp(child->terminal, init->command);
	}
}

_Noreturn void init_main(struct child *child)
{
	struct init init = { .child = child };
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	int signals = signalfd(-1, &all, SFD_CLOEXEC);

	if (signals < 0)
		err_set(child->err, errno, "watch for signals");
	if (signals < 0 || start_command(&init) < 0)
		child_fail(child);
	/* A reader sees the end of a pipe when the command closes it. */
	for (int fd = 0; fd < 3 + child->launch->preserve_fds; fd++)
		if (fd != signals && fd != child->channel && fd != child->terminal)
			close(fd);
	msg_send(child->channel, SANDBOX_RUNNING, NULL, 0);
	arena_free(&child->arena);
	malloc_trim(0);
	for (;;) {
		struct pollfd watched[] = { { signals, POLLIN }, { child->channel, POLLIN } };

		if (poll(watched, ARRAY_LEN(watched), -1) < 0 && errno != EINTR)
			_exit(EXIT_HEDGEROW);
		if (watched[0].revents)
			on_signal(&init, signals);
		if (watched[1].revents)
			on_message(&init);
	}
}
