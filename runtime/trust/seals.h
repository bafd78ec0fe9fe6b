/*
 * What the user has accepted. Each file in DATA/trust/ is named for a kind and a path, and has the format's
 * version and then one seal, a hash, on each line.
 */
#pragma once

#include <stdint.h>

#include "base/file.h"
#include "base/vec.h"

#define PROJECT_POLICY "hedgerow.yaml"

enum seal_kind {
	SEAL_PROJECT, /* a hedgerow.yaml: one seal for it, and one for each file that it extends */
	SEAL_INODE,   /* one file or link, for as long as it is not touched */
};

/* ABOUT says what else than CONTENT must stay the same. */
const char *seal_make(struct arena *arena, const char *about, struct bytes content);

const char *seal_of_policy(struct arena *arena, const char *path, const char *real, struct bytes text);

/* Returns 1, or 0 if there are none. WHEN, which may be NULL, gets the time of seals_write in nanoseconds. */
int seals_read(struct arena *arena, enum seal_kind kind, const char *path, struct strlist *seals,
	       int64_t *when, struct err *err);
/* In place of the earlier ones. */
int seals_write(enum seal_kind kind, const char *path, const struct strlist *seals, struct err *err);

/* Keeps a project's policy and its seals in step. OPERATION is flock's. Returns a descriptor to close. */
int seals_lock(int operation, struct err *err);
