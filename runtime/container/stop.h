/* Ending containers from outside their supervisors. */
#pragma once

#include "runtime/container/store.h"

enum {
	CONTAINER_STOP_SECONDS = 10
};

/* Signals the first process. After SIGKILL, returns once the end is stored. */
int container_signal(const struct state *state, int signal, struct err *err);

/* In two steps, so that many can stop at once. Both accept a container that has ended. */
void container_ask_to_stop(const struct state *state);
/* Waits until DEADLINE, on now_ms's clock, and then kills. */
int container_see_stopped(const struct state *state, uint64_t deadline, struct err *err);

/* What `hedgerow rm -f ID` does. An absent container is no error. */
int container_remove_by_force(struct arena *arena, const char *id, struct err *err);
