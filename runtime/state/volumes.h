/*
 * Named and anonymous volumes: DATA/volumes/NAME holds volume.json, the files in _data, and in users/ an
 * empty file for each container. A volume comes and goes by one rename, under the store's lock.
 */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct stored_volume {
	const char *name;
	uint64_t created_ns;
	struct pairlist labels;
	const char *owner;	 /* an anonymous one's container */
	const char *path, *data; /* not stored */
};

struct stored_volumes VEC_OF(struct stored_volume);

/* By name. */
int volumes_list(struct arena *arena, struct stored_volumes *volumes, struct err *err);
/* -ENOENT if there is none. */
int volumes_find(struct arena *arena, const char *name, struct stored_volume *volume, struct err *err);

/* Fails with EEXIST; but for the container USER, if that is not NULL, it takes the one that is there. */
int volumes_create(struct arena *arena, struct stored_volume *volume, const char *user, struct err *err);

/* The ids of the containers that have it and still exist. */
int volumes_users(struct arena *arena, const struct stored_volume *volume, struct strlist *ids,
		  struct err *err);

/* -EBUSY if a container has it, other than LEAVING, which may be NULL. */
int volumes_remove(const struct stored_volume *volume, const char *leaving, struct err *err);
/* Removes the container's anonymous volumes, but for those that another has too. */
int volumes_remove_anonymous(const char *container, struct err *err);
/* Removes what a kill has left. */
int volumes_sweep(struct err *err);
