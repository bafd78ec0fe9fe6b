/*
 * Pausing by SIGSTOP, since a container has a cgroup only for its limits, and many users can have none. The
 * file "paused" lists the processes that were stopped already, which stay so.
 */
#pragma once

#include "runtime/state/state.h"

#define PAUSED_FILE "paused"

bool container_is_paused(const struct state *state);

/* Each returns -ESRCH if the container is not in the state that it starts from. */

/* Returns once every thread has stopped. If that fails, they all go on. */
int container_pause(const struct state *state, struct err *err);
int container_unpause(const struct state *state, struct err *err);
