/* Makes the launcher and the command one job to the user's shell: signals go in, and stops come out. */
#pragma once

#include <signal.h>

#include "runtime/supervise/terminal.h"

struct job {
	const struct sandbox *sandbox;
	struct terminal *terminal;
	bool init;     /* our pid 1 carries out the orders */
	bool stopping; /* we passed on a SIGTSTP */
	int signals;   /* a signalfd, or -1 */
	sigset_t before;
};

/* From here on, signals to this process wait on `signals`. Threads started later inherit that. */
int job_begin(struct job *job, struct err *err);
void job_on_signal(struct job *job);
void job_on_stop(struct job *job, int signal);
void job_send(const struct job *job, int signal, bool whole_group);
void job_give_terminal(const struct job *job);
void job_end(struct job *job, int status);
