/*
 * A record as it is read back. That of a checkpoint or a review also holds:
 *
 *   notes    texts that each end in a NUL and start with a letter; see struct notes. It is written last
 *   base     the tree before the command, and `result`, the one after it
 *   lock     held by the launcher, and by whoever changes the record
 *   copy/N   a review's copy of its Nth root; `copied` is the tree as it was made, and layers/ has the
 * overlays applied, undone   empty files
 */
#pragma once

#include "runtime/changes/held.h"
#include "runtime/changes/snapshot/packs.h"
#include "spec/image/ids.h"

struct notes {
	struct strlist mode;	  /* "checkpoint" or "review", and then "image" if it ran one */
	struct strlist roots;	  /* none within another */
	struct strlist own;	  /* hedgerow's folders in them */
	struct strlist git_dirs;  /* those that are roots, or hold one; the outer ones first */
	struct strlist hidden;	  /* in a review: the files that read as empty */
	struct strlist named;	  /* what the user has named to apply, since the last run */
	struct strlist beside;	  /* in a checkpoint: who else could write to the roots, in words */
	struct strlist protected; /* what the host runs, by the survey */
	struct strlist denied, granted, patterns; /* in a review: the policy's rules on writing */
};

struct run {
	struct record record;
	struct notes notes; /* empty for a live run */
	struct held_list held;
	struct tree base, result;
};

struct runs VEC_OF(struct run);

int notes_save(const char *folder, const struct notes *notes, struct err *err);

static inline bool run_is(const struct run *run, const char *mode)
{
	return strlist_has(&run->notes.mode, mode);
}

/* The root that holds PATH, or NULL. */
const char *const *run_root_of(const struct run *run, const char *path);
/* Where the command had PATH, which is in a root. */
const char *run_place_of(struct arena *arena, const struct run *run, const char *path);

bool run_has(const struct run *run, const char *name);
int run_mark(const struct run *run, const char *name, bool present, struct err *err);
/* Whether it is a review that waits for apply or discard. */
bool run_is_open(const struct run *run);

/* Returns a descriptor that holds the run's lock, or -EBUSY. */
int run_lock(const struct run *run, struct err *err);

/* Runs WORK in a child that may read and replace all that the run's command made, whatever the modes. */
int run_as_owner(const struct run *run, int (*work)(void *context, int channel, struct err *err),
		 void *context, int keep, struct err *err);

/* Removes all of it but its held changes. */
int run_drop(const struct run *run, struct err *err);

/* The records in FOLDER, or in every project's if it is NULL; the newest first, and without their trees. */
int runs_list(struct arena *arena, const char *folder, struct runs *runs, struct err *err);

/* Those that concern the folder CWD. */
struct runs runs_here(struct arena *arena, const struct runs *runs, const char *cwd);
/* The one whose id starts with TEXT, or ID.N for a container's Nth start. Among several starts, ONLY_LOOK
 * takes the last. */
int runs_pick(const struct runs *runs, const char *text, bool only_look, struct run **run, struct err *err);
