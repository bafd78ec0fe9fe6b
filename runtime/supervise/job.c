/* Makes the launcher and the command one job to the user's shell: signals go in, and stops come out. */
#include <sys/signalfd.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "runtime/sandbox/protocol.h"
#include "runtime/supervise/internal.h"

int job_begin(struct job *job, struct err *err)
{
	static const int our_own[] = { SIGABRT, SIGBUS,	 SIGFPE,  SIGILL,  SIGSEGV,
				       SIGSYS,	SIGTRAP, SIGCHLD, SIGTTIN, SIGTTOU };
	sigset_t watched;

	sigfillset(&watched);
	array_each(number, our_own)
		sigdelset(&watched, *number);
	sigprocmask(SIG_BLOCK, &watched, &job->before);
	job->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
	return job->signals < 0 ? err_set(err, errno, "watch for signals") : 0;
}

void job_send(const struct job *job, int signal, bool whole_group)
{
	struct signal_order order = { .signal = signal, .whole_group = whole_group };

	if (job->init)
		msg_send(job->sandbox->channel, SANDBOX_SIGNAL, &order, sizeof(order));
	else if (!whole_group || kill(-job->sandbox->pid, signal) < 0)
		process_signal(job->sandbox->pidfd, signal);
}

void job_give_terminal(const struct job *job)
{
	msg_send(job->sandbox->channel, SANDBOX_FOREGROUND, NULL, 0);
}

static void resume(const struct job *job)
{
	terminal_take(job->terminal);
	terminal_resize(job->terminal);
	job_send(job, SIGCONT, true);
}

/* Returns when we are continued, or at once if no shell is there to do that. */
static void suspend(struct job *job, int signal, bool whole_group)
{
	sigset_t one, before;

	terminal_restore(job->terminal);
	sigemptyset(&one);
	sigaddset(&one, signal);
	kill(whole_group ? 0 : getpid(), signal);
	sigprocmask(SIG_UNBLOCK, &one, &before);
	sigprocmask(SIG_SETMASK, &before, NULL);
	job->stopping = job->terminal->saw_suspend = false;
	sigpending(&one);
	if (sigismember(&one, SIGCONT))
		return;
	if (signal == SIGTSTP)
		resume(job);
}

/* As under nohup. */
static bool is_ignored(int signal)
{
	struct sigaction action;

	return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void job_on_signal(struct job *job)
{
	struct signalfd_siginfo info;

	if (read(job->signals, &info, sizeof(info)) != sizeof(info))
		return;
	int signal = (int)info.ssi_signo;

	if (signal == SIGCONT) {
		resume(job);
	} else if (signal == SIGWINCH && job->terminal->master >= 0) {
		terminal_resize(job->terminal);
	} else if (signal == SIGTSTP && !job->init) {
		suspend(job, signal, false);
	} else if (!(signal == SIGPIPE && info.ssi_pid == (uint32_t)getpid()) && !is_ignored(signal)) {
		job->stopping |= signal == SIGTSTP;
		job->told_to_end |= signal == SIGTERM || signal == SIGINT || signal == SIGQUIT;
		/* What a terminal sends is for the whole job. */
		job_send(job, signal, info.ssi_code == SI_KERNEL || signal == SIGTSTP);
	}
}

void job_on_stop(struct job *job, int signal)
{
	struct terminal *terminal = job->terminal;
	bool for_terminal = (signal == SIGTTIN || signal == SIGTTOU) && terminal->master >= 0;

	if (for_terminal && terminal_is_foreground(terminal)) {
		terminal_want(terminal);
		job_give_terminal(job);
		job_send(job, SIGCONT, true);
	} else if (terminal->master >= 0 || job->stopping) {
		/* Only the user's own key may stop the processes around us. */
		suspend(job, for_terminal ? signal : SIGTSTP, terminal->saw_suspend);
	}
}

void job_end(struct job *job, int status)
{
	struct signalfd_siginfo late;

	if (job->signals < 0)
		return;
	/* In raw mode the key reached only the command, but a make or a script around us expects it too. */
	if (job->init && job->terminal->saw_interrupt && status == 128 + SIGINT)
		kill(0, SIGINT);
	while (read(job->signals, &late, sizeof(late)) > 0)
		job->told_to_end |= late.ssi_signo == SIGTERM || late.ssi_signo == SIGINT;
	fd_close(&job->signals);
	sigprocmask(SIG_SETMASK, &job->before, NULL);
}
