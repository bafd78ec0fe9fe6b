/*
 * A held change is what a command made of a protected path, and the host does not have. Each is a folder in
 * its run's "held/", with:
 *
 *   about  texts that each end in a NUL: the members of struct held, in order. It is written last
 *   base   the file or link that the host had; absent if it had none
 *   new    the file, link or folder that the command made; absent if it removed the path
 */
#pragma once

#include "runtime/changes/record.h"

#define HELD_FILE "file"
#define HELD_GIT_SETTINGS "git settings" /* apply it with git_config_merge */

struct held {
	const char *path; /* on the host, link-free */
	const char *kind;
	const char *git_dir, *name; /* the repository that may list it, and its name there; or "" */
	const char *folder;	    /* not stored */
};

struct held_list VEC_OF(struct held);

/* Returns a descriptor of a new, empty folder for HELD. An earlier one for its path is gone, or moves to the
 * run's "earlier/". */
int held_begin(const struct record *record, const struct held *held, bool keep_earlier, struct err *err);
/* Where a run would keep the change to PATH. Touches nothing. */
const char *held_folder(struct arena *arena, const char *record_folder, const char *path);
bool held_exists(const struct record *record, const char *path);
/* Once "base" and "new" are in that FOLDER. */
int held_commit(int folder, const struct held *held, struct err *err);
int held_remove(const struct record *record, const char *path, struct err *err);

/* Sorted by path. */
int held_list(struct arena *arena, const char *record_folder, struct held_list *list, struct err *err);

/* Once it is applied or discarded: lets git see the file again, and removes the change. */
int held_settle(const struct held *held, struct err *err);

/*
 * Whoever writes to a protected path with the user's leave calls this first, so that the guards of live runs
 * let the change stay. It holds for PATH and all below it. Returns a descriptor for permit_end.
 */
int permit_begin(const char *path, struct err *err);
void permit_end(int *permit);
/* Whether a permit for PATH is in force, or was when the file last CHANGED. DATA is the user's data folder.
 */
bool permit_covers(const char *data, const char *path, struct timespec changed);
