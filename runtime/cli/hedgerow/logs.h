/* Following a container that another process supervises. */
#pragma once

#include "runtime/cli/hedgerow/container_choice.h"

/* Waits for at most MS between two looks at the log. Returns whether to go on. */
typedef bool logs_pause(void *context, int ms);

/* Prints its output from now on. */
int logs_follow(const struct invocation *call, const struct state *state, logs_pause *pause, void *context);
