/* Whether a container starts again, and what a later start has beyond its recipe. */
#pragma once

#include "runtime/state/state.h"
#include "spec/request/request.h"

/* After the command has ended with STATE's exit code. */
bool again_is_due(const struct state *state, const struct podman_options *options);
/* The pause doubles while it keeps failing. Returns false if it was told to stop meanwhile. */
bool again_pause(const struct state *state, uint64_t *pause_ms);

/* Sets the same image, the open review, and the live denials. */
int again_adjust(struct arena *arena, const struct state *state, struct request *request, struct err *err);

/* Keeps a live denial for later starts, or the command could shed it by ending. A live grant takes it back.
 */
int container_note_rule(const struct state *state, bool allow, const char *rule, struct err *err);

/* With a restart policy, a SIGTERM or SIGINT that comes between two starts then waits, and does not kill us.
 */
void again_hold_signals(const struct podman_options *options);
