/* Runs a process in the foreground: start, terminal, signals, output, notices, timeout, exit status. */
#pragma once

#include "runtime/supervise/start.h"
#include "runtime/supervise/terminal.h"
#include "spec/compile/compile.h"

enum {
	MUTE_OUTPUT = 1 << 1 | 1 << 2
};

struct supervision {
	struct start_options start; /* stdio and the terminal are filled in by supervise */
	enum terminal_use terminal;
	bool no_stdin;	 /* an image without -i */
	bool keep_stdio; /* the caller has more to print, so descriptors 0 and 1 stay open */
	bool quiet;	 /* no refusals on stderr */
	bool stored; /* its files may be removed as soon as we return, so its mounts must be gone by then */

	int *ssh_agent; /* the channel of its filter, which has notices; or NULL */

	unsigned muted;	      /* bit N: descriptor N's output goes to the log alone */
	bool may_lose_reader; /* the command goes on if our own output is closed */
	bool told_to_end;     /* set on return, if we were sent a signal that ends a process politely */

	struct output_policy output;
	const struct strlist *secrets;
	uint64_t timeout_ms;
	int stop_signal; /* sent at the timeout, 2 s before SIGKILL; 0: SIGTERM */

	/* Each may be NULL. */
	/* Gets a copy of the redacted output (STREAM is 1 or 2) and of our notices, from any thread. */
	void (*log)(void *context, int stream, const char *bytes, size_t len);
	/* The program is running. */
	int (*running)(void *context, const struct started *started, struct err *err);
	void *context;
};

/* Returns the exit status, or a negative errno if the command never started. */
int supervise(struct supervision *supervision, struct err *err);
