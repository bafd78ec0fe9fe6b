/*
 * One engine for apply and undo: each path at which two trees differ goes from the one to the other, if the
 * host still has it as the first had. Every step is a rename, and looks at the host first, so a job that was
 * cut short is finished by running it again.
 */
#pragma once

#include "runtime/changes/snapshot/summary.h"

struct job {
	struct arena *arena;
	struct packs *store;
	struct run *run;
	const char *cwd, *scratch;
	struct strlist paths; /* only these; none: all */
	struct err *err;

	const struct tree *from, *to;
	bool undoing;	 /* nothing is merged */
	bool trusted;	 /* the host has had it all before */
	bool confirmed;	 /* the user accepts every protected path */
	bool locking;	 /* git's lock is taken for each write */
	bool unverified; /* the user accepts this repository's objects as they are */

	VEC(uint64_t) inodes; /* of the base, sorted, once they are needed */
	size_t written;
	bool partial;					 /* something that no list names was left */
	struct strlist conflicts, waiting, merged, lost; /* names for the user */
	struct pairlist passed;				 /* likewise, each with the reason */
};

bool job_wants(const struct job *job, const char *path);
/* Whether the PROTECTED path, which may be NULL, may be written. If not, it is noted as waiting. */
bool job_may(struct job *job, const char *protected, const char *path);
void job_note(struct job *job, struct strlist *names, const char *path);
/* Notes that NODE is left alone. WHY is for one that is no ignored folder. */
void job_pass(struct job *job, const struct node *node, const char *why);
/* What we write at PATHS is a command's work, which no later run may take for the user's. spans_end follows.
 */
int job_expose(struct job *job, const struct strlist *paths);
int job_read(struct job *job, const struct node *node, struct bytes *content);
/* As packs_same, and words a failure. */
int job_same(struct job *job, const struct node *a, const struct node *b);

/* host.c. No link is followed. A write returns 1, and does nothing, if the host no longer has WAS at PATH. */

int host_find(struct job *job, const char *path, const struct node **node);
int host_put(struct job *job, const char *path, const struct node *was, const struct node *node);
/* With WAS's mode and owner, if there is one. */
int host_put_bytes(struct job *job, const char *path, const struct node *was, struct bytes content);
int host_put_like(struct job *job, const struct node *was, const struct node *like, struct bytes content);
/* Also returns 1 for a folder that is not empty. */
int host_remove(struct job *job, const struct node *was);
/* Removes what a write of ours under git's lock has left at PATH. */
void host_tidy(struct job *job, const char *path);

/* files.c. Removals come first, from the inside out. */
int files_transfer(struct job *job, const struct changes *changes);
/* Tries the folders' removals again, and names those that still hold something. */
int files_remove_emptied(struct job *job, const struct changes *changes);

/* ignored.c. Whether the result's NODE is older than the run, and yet was nowhere in the base: 1 or 0. */
int moved_from_unkept(struct job *job, const struct node *node);
/* Notes as lost each ignored folder that is no longer as it was before the run. */
int ignored_list_lost(struct job *job);

/* objects.c. Only ever adds. Returns 1 if some could not be verified. */
int objects_transfer(struct job *job, const char *dir, const struct changes *changes);
/* Those that job->to has, and that the host has pruned since. */
int objects_restore(struct job *job, const char *dir);

/* refs.c */

struct refs {
	struct pairlist from, to, host; /* sorted; a value is an id, or "ref: NAME" */
};

/* TREE's refs in the git folder DIR; NULL stands for the host. */
int refs_read(struct job *job, const struct tree *tree, const char *dir, struct pairlist *refs);
/* The value, or "". */
const char *refs_get(const struct pairlist *refs, const char *name);
/* The names whose values differ. */
struct strlist refs_moved(struct arena *arena, const struct pairlist *from, const struct pairlist *to);
/* What the file at PATH holds, less its line's end; or "". */
int refs_read_one(struct job *job, const struct tree *tree, const char *path, const char **value);
bool refs_value_sound(struct job *job, const char *dir, const char *value);
/* The ref SPARED, which may be NULL, stays. */
int refs_transfer(struct job *job, const char *dir, const char *spared);

/* gains.c. For the git folder COMMON, once it has the objects. HEADS are a checkout's, before and after. */
int gains_distrust(struct job *job, const char *common, const struct refs *refs, const char *const heads[2]);

/* settings.c. Key by key; one that may run a program is protected. */
int settings_transfer(struct job *job, const struct change *change);

/* repository.c. All of ITEMS are in one git folder. Returns 1 if that stays, with all that is in it. */
int repository_transfer(struct job *job, const struct judged *items, size_t count);

/* transfer.c */
int transfer_run(struct job *job, const struct judged_list *list);
/* Lets git see again the protected files that an apply has left out. */
int transfer_unmark(struct job *job, const struct judged_list *list);

/* accept.c */

/* A held change as a run of its own, whose one root is its path. */
int held_as_run(struct job *job, const struct held *held, struct run *run, struct judged_list *list);
int held_apply(struct job *job);
int held_discard(struct job *job);
