/* From a request to an exit status: survey, compile, supervise. */
#pragma once

#include "runtime/container/container.h"

/* Runs in the sandbox in place of the command, and gives the exit status. */
struct probe {
	int (*run)(void *context);
	void *context;
};

/* PROBE may be NULL. Returns the exit status, or a negative errno if the command never started. */
int run_request(struct arena *arena, const struct request *request, const struct probe *probe,
		struct err *err);

/* Stores the container, and prints its id. */
int create_request(struct arena *arena, const struct request *request, struct err *err);
/* As run_request, for the REQUEST that a container's recipe gave. */
int run_stored(struct arena *arena, struct request *request, const struct stored_start *stored,
	       struct err *err);

/* Runs PROBE on the files of a container that is idle, and locked. Nothing is recorded of it. */
int run_visit(const struct request *request, const struct state *state, const struct probe *probe,
	      struct err *err);
