/* The stored side of a `hedgerow run`: what ps, logs, exec, stop and rm later find. */
#pragma once

#include "runtime/supervise/supervise.h"

struct container {
	const char *id, *name;
	const char *dir; /* on disk, for the writable layer and the log; NULL for a plain run */
	struct container_store *store;
};

/*
 * Reserves the id and the name. With -d this forks: it returns in the background process only, and the
 * caller's own process prints the id once the program runs, or reports the failure, and exits.
 *
 * A plain run has no image, --name, -d or --cidfile. Nothing needs its folder before it starts, so it is
 * stored only while its sandbox is being built, in one write. If that fails it runs all the same.
 */
int container_create(struct arena *arena, const struct request *request, struct container *container,
		     struct err *err);

/* Stores the plan, and sets SUPERVISION's callbacks and context so that the pid and the log are kept. */
int container_record(struct container *container, const struct facts *facts, const struct plan *plan,
		     const struct cgroup *cgroup, struct supervision *supervision, struct err *err);

/* Always last, after container_create succeeded. FAILURE is NULL if the command ran. Applies --rm. */
void container_finish(struct container *container, int status, const struct err *failure);

/* 64 random hex digits. */
int container_new_id(struct arena *arena, const char **id, struct err *err);
