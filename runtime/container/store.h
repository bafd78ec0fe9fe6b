/*
 * Finding, waiting for and removing hedgerow's own containers. There is no daemon: whoever looks at the store
 * first clears up after a supervisor that was killed, so `status` in what these calls give is the truth.
 *
 * A container's folder has these, all under the version in state.json:
 *
 *   state.json                see runtime/state/state.h
 *   exit                      the exit status, as one byte; the supervisor holds a lock on it while it lives
 *   log.N                     see runtime/state/log.h
 *   exec.sock, control.sock   the supervisor's socket, and the network's
 *   image, upper, work        an image's pin and writable layer
 *   recipe, denied            what a later start needs; see runtime/state/recipe.h
 *   health.json, stop, again  the last checks, and orders for the supervisor
 *   paused, published         what `pause` and `publish` did in this start
 */
#pragma once

#include "runtime/state/state.h"

/* In a container's folder: see netns/wire/protocol.h. */
#define CONTAINER_CONTROL_SOCKET "control.sock"

enum {
	CONTAINER_ID_LEN = 64,
	CONTAINER_SHORT_ID_LEN = 12,
};

const char *container_root(struct arena *arena);

/* Whether it was created or has ended, and so has no supervisor. */
static inline bool container_is_idle(const struct state *state)
{
	return state->status == STATE_STOPPED || state->status == STATE_CREATED;
}

/* Oldest first. */
int container_list(struct arena *arena, struct states *states, struct err *err);

/* The container whose name is WORD, or else whose id starts with it; -ENOENT if there is none. */
int container_pick(const struct states *states, const char *word, struct state *state, struct err *err);
/* Lists and picks. */
int container_find(struct arena *arena, const char *word, struct state *state, struct err *err);
/* Lists, picks, and opens the folder. */
int container_open(struct arena *arena, const char *word, struct state *state, struct err *err);
/* -ESRCH unless STATE is running. */
int container_must_run(const struct state *state, struct err *err);

/* The run WORD or, if that is NULL, the one that is live in the workspace around the current folder; -ESRCH
 * if it is not live. */
int container_find_live(struct arena *arena, const char *word, struct state *state, struct err *err);

/* The supervisor's last act, with the descriptor from container_claim: saves or removes STATE. */
int container_retire(struct state *state, int claim, struct err *err);

/* Likewise for a stored one, whose `dir` is open, and which is read afresh. -EALREADY if it has a supervisor.
 */
int container_reclaim(struct arena *arena, struct state *state, struct err *err);
/* Between two starts by one supervisor: gives those who wait the exit status, and replaces *CLAIM. */
int container_renew_claim(const struct state *state, int *claim, struct err *err);
/* For the supervisor, which alone changes STATE, but for its name. */
int container_save(struct state *state, struct err *err);
int container_rename(struct arena *arena, const char *word, const char *name, struct err *err);

/* A descriptor, or a negative errno, that keeps the exit status within reach even if the container is
 * removed. */
int container_watch(const struct state *state);
/* Whether the start that WATCH was taken in has ended. */
bool container_watch_is_over(int watch);
/* Waits until the supervisor is done, and returns the exit status. */
int container_wait(const struct state *state, int watch, struct err *err);
/* Whether the supervisor is done within TIMEOUT_MS. */
bool container_ended(const struct state *state, int timeout_ms);

/* Removes a container with its writable layer and its log; -EBUSY while it has a supervisor. */
int container_remove(const struct state *state, struct err *err);
