/* Between the files of this folder. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "base/event.h"
#include "runtime/redact/pump.h"
#include "runtime/supervise/escapes.h"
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

/* screen.c */

enum {
	ALERT_TARGET_MAX = 100,
	ALERT_MAX = 256,
};

struct screen {
	pthread_mutex_t lock;
	struct escapes escapes;
	char signal[ALERT_MAX + 8]; /* still to be written */
};

/* On the pump's thread. */
int screen_write(struct screen *screen, int fd, const char *bytes, size_t len);
/* Shows the plain TEXT as a notification, as soon as that tears no sequence. False if we would have to wait.
 */
bool screen_signal(struct screen *screen, int fd, const char *text);

/* alerts.c */

struct alerts {
	const struct terminal *terminal;
	struct screen *screen;
	char text[ALERT_TARGET_MAX + 32];
	unsigned count; /* raised and not yet sent */
	uint64_t quiet_until;
	pid_t programs[2];
};

void alerts_raise(struct alerts *alerts, const struct event *event);
/* Sends what is due. Returns how long poll may wait, or -1. */
int alerts_step(struct alerts *alerts);
void alerts_finish(struct alerts *alerts);

/* notices.c */

struct notices {
	const struct supervision *supervision;
	const struct terminal *terminal;
	struct arena arena;
	struct strlist held;
	size_t dropped;
	struct alerts alerts;
	bool journal_failed;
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
	struct screen *screen; /* if it is the terminal's */
};

struct streams {
	struct stream out, err, screen;
	int inner[3]; /* the command's ends, until it has them; or -1 */
	struct feed input;
	struct screen shown;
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
