/* From a request to an exit status: survey, compile, supervise. */
#pragma once

#include "spec/compile/compile.h"

/* Runs in the sandbox in place of the command, and gives the exit status. */
struct probe {
	int (*run)(void *context);
	void *context;
};

/* PROBE may be NULL. Returns the exit status, or a negative errno if the command never started. */
int run_request(struct arena *arena, const struct request *request, const struct probe *probe,
		struct err *err);
