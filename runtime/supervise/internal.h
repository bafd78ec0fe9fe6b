/* Between the files of this folder. */
#pragma once

#include <signal.h>

#include "runtime/redact/pump.h"
#include "runtime/supervise/supervise.h"

/* job.c */

struct job {
	const struct sandbox *sandbox;
	struct terminal *terminal;
	bool init;		    /* our pid 1 carries out the orders */
	bool told_to_end, stopping; /* we passed on a SIGTSTP */
	int signals;		    /* a signalfd, or -1 */
	sigset_t before;
};

/* From here on, signals to this process wait on `signals`. Threads started later inherit that. */
int job_begin(struct job *job, struct err *err);
void job_on_signal(struct job *job);
void job_on_stop(struct job *job, int signal);
void job_send(const struct job *job, int signal, bool whole_group);
void job_give_terminal(const struct job *job);
void job_end(struct job *job, int status);

/* notices.c */

struct notices {
	const struct supervision *supervision;
	const struct terminal *terminal;
	struct arena arena;
	struct strlist held;
	size_t dropped;
};

void notices_post(struct notices *notices, const char *text);

/* Takes one message from a helper's channel, and posts it unless SILENT. Returns false at the channel's end.
 */
bool notices_receive(struct notices *notices, int channel, bool silent);

/* Once the command is gone and the terminal restored: prints what was held. */
void notices_finish(struct notices *notices);

/* streams.c */

struct stream {
	const struct supervision *supervision;
	int number; /* 1 or 2 */
	int from, to;
	struct pump *pump;
	uint64_t cut;
};

struct streams {
	struct stream out, err, screen;
	int inner[3]; /* the command's ends, until it has them; or -1 */
	struct feed input;
};

/* After terminal_plan: fills in the launch's stdio. */
int streams_plan(struct streams *streams, struct supervision *supervision, const struct terminal *terminal,
		 struct err *err);

/* After the last fork, since it starts threads. */
int streams_start(struct streams *streams, struct terminal *terminal, struct err *err);

/* Lets go of the descriptors that only the command uses, so that its peers see it close them. */
void streams_release(const struct streams *streams, const struct terminal *terminal, bool keep_input);

/* Once the command is gone: delivers the rest, and says what was cut. */
void streams_finish(struct streams *streams, struct notices *notices);
