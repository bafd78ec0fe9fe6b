/* The stored side of a `hedgerow run`: what ps, logs, exec, stop and rm later find. */
#pragma once

#include "runtime/container/remember.h"
#include "runtime/launch/plan.h"
#include "runtime/state/state.h"
#include "runtime/supervise/supervise.h"

struct container {
	const char *id, *name;
	const char *dir; /* on disk, for the writable layer and the log; NULL for a plain run */
	bool again;	 /* it was made earlier */
	struct container_store *store;
	int64_t start; /* which one this is, from 1; 0 for a visit */
};

struct stored_start {
	struct state state;
	struct memory memory;
	const char *word; /* what to print once it runs in the background */
};

/*
 * Reserves the id and the name. With -d this forks: it returns in the background process only, and the
 * caller's own process prints the id once the program runs, or reports the failure, and exits.
 *
 * A plain run has no image, --name, -d or --cidfile. Nothing needs its folder before it starts, so it is
 * stored only while its sandbox is being built, in one write. If that fails it runs all the same.
 */
int container_create(struct arena *arena, const struct request *request, bool only_create,
		     struct container *container, struct err *err);

/* Likewise for a stored one, whose REQUEST it completes. -EALREADY if another start came first. */
int container_resume(struct arena *arena, struct request *request, const struct stored_start *stored,
		     struct container *container, struct err *err);

/* For create: stores what a later start needs. */
int container_keep(struct container *container, const struct planner *planner, struct err *err);

/* Stores the plan, and sets SUPERVISION's callbacks and context so that the pid and the log are kept. */
int container_record(struct container *container, const struct planner *planner, const struct cgroup *cgroup,
		     struct supervision *supervision, struct err *err);

/* Once supervise has returned, and before the plan is gone. */
void container_note_end(struct container *container, const struct supervision *supervision);

/*
 * After the command has ended with STATUS: waits as its restart policy says, and fills in NEXT from the first
 * request. Returns 1, 0 if it is not to start again, or a negative errno.
 */
int container_again(struct arena *arena, struct container *container, int status, struct request *next,
		    struct err *err);

/* Always last, after container_create succeeded. FAILURE is NULL if the command ran. Applies --rm. */
void container_finish(struct container *container, int status, const struct err *failure);

/* 64 random hex digits. */
int container_new_id(struct arena *arena, const char **id, struct err *err);
