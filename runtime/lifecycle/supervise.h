/* Runs a process in the foreground: start, terminal, signals, output, notices, timeout, exit status. */
#pragma once

#include "runtime/lifecycle/start.h"
#include "spec/compile/compile.h"

enum terminal_use {
	TERMINAL_AUTO,	 /* as without a sandbox: whichever of stdio is a terminal is one inside */
	TERMINAL_ALWAYS, /* -t: all three are a new terminal */
	TERMINAL_NEVER,
};

struct supervision {
	struct start_options start; /* stdio and the terminal are filled in by supervise */
	enum terminal_use terminal;
	bool no_stdin; /* an image without -i */
	bool quiet;    /* no refusals on stderr */

	const struct guard_plan *guard;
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
