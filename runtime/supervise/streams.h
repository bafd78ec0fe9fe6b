/* The command's stdio. A stream is the user's own descriptor, unless something has to stand in between. */
#pragma once

#include "runtime/redact/pump.h"
#include "runtime/supervise/notices.h"

struct stream {
	const struct supervision *supervision;
	int number; /* 1 or 2 */
	int from, to;
	struct pump *pump;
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
