/*
 * The guard's own process. It stays in the host's mount namespace, and visits the sandbox's to mount there.
 *
 * A protected path is kept in one of three ways.
 *
 *   shadowed  A private copy is mounted in its place. A change to the real one is then the host's, and flows
 *             in. A change to the shadow is the command's: it flows out if it is known or harmless, and the
 *             rest is held. For folders (shadow.c) and git's settings (settings.c).
 *   screened  A single file, or a path that is absent, has no mount, so nobody can say who changed it. Known
 *             content stays, and the rest is taken away and held (flow.c). A folder that appears gets a
 * shadow. fixed     Read-only or hidden, as a policy's denials are (check.c).
 */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/msg.h"
#include "runtime/changes/held.h"
#include "runtime/changes/history.h"
#include "spec/git/index.h"
#include "spec/paths/guard_plan.h"

enum {
	GUARD_BEGIN = MSG_FIRST,
	GUARD_READY,
	GUARD_FINISH
};

enum {
	QUIET_MS = 20,	      /* git and editors make one change in several steps */
	PATIENCE_MS = 1000,   /* how long a writer, or git, can put off a change's removal */
	EVENTS_UNKNOWN = 1000 /* added to a count that may have missed some */
};

/* One file or link of a protected path. */
struct version {
	const char *name; /* "" for the path itself, or from a slash on */
	mode_t mode;	  /* 0: absent */
	struct bytes content;
	struct timespec changed;
	bool being_written;
	bool unlinked; /* in a base: a file of this name has been removed since */
};

struct versions {
	struct arena arena;
	VEC(struct version) files; /* sorted by name */
	struct strlist empty;	   /* the folders in it that hold nothing; only versions_read lists them */
	bool folder;
	struct timespec changed;
};

/* Where a tree is: NAME in the open folder. */
struct side {
	int dir;
	const char *name;
};

/* A file that the command's side has otherwise than the host. */
struct held_file {
	const char *path;
	struct git_id new, host;
	bool taken; /* it was screened, so the command does not have it either */
};

struct watched {
	struct watched_path plan;
	unsigned events; /* on any of its names, or below it, since it was last checked */
	bool opened;	 /* `file` was */
	uint64_t due_ms; /* when to check it although nothing happens; or 0 */
	bool checked, lapsed, told;
	ino_t restored_in;   /* its folder when its mount was last restored, or 0 */
	uint64_t vacated_ms; /* when it was seen to be gone, or 0 */

	/* If it is shadowed or screened. */
	struct versions base; /* what the host last had with our leave */
	int shadow, real;     /* open folders, or -1 */
	int covered;	      /* `real` as the sandbox's own mount has it, under the shadow; or -1 */
	int mount;	      /* of the shadow, or -1 */
	int file;	      /* a single file of the host's, open; or -1 */
	unsigned number;      /* the shadow's name in the store */
	bool linked; /* a file of the host's has had a second name, by which the command may reach it */
	bool tracked, explained, read_only; /* see in_tree.c */
	bool emptied;			    /* we have removed files from the host's folder */
	uint64_t print, stable_ms,
		waiting_ms; /* what was last seen, since when, and since when it has been put off */
	unsigned forced;
	VEC(struct held_file) held;
};

struct guard {
	struct arena arena;
	const struct guard_plan *plan;
	const struct files_facts *files;
	const struct record *record;
	const char *data, *history_helper; /* the user's data folder, and a program */
	void *known;			   /* a tree of struct known_file */
	VEC(struct watched *) watched;
	int channel, sandbox, mount_ns;
	int inner_root, store; /* the sandbox's "/", and its folder for shadows */
	bool visiting;	       /* we are in the sandbox's mount namespace */
	bool ready;	       /* the command may have started */
	bool orphaned;	       /* the launcher is gone, so notices go to stderr */
	bool ended;	       /* no process of the command is left */
	bool stopping;	       /* the command must not go on */
	unsigned shadows, taken, lines;
	uint64_t counted_ms;	    /* since when `taken` counts */
	uint64_t marks_ms, look_ms; /* when the indexes, and the repositories, are due for a look; or 0 */
	struct strlist checkouts;   /* that appeared during the run */
	pid_t syncer;		    /* of the snapshot; 0 before it, and negative after */
	struct watch *watch;
	VEC(struct repository *) repositories;
	VEC(int) permits;
};

/* process.c. USER_NS is -1 if we have power over the sandbox's mounts already. */
_Noreturn void guard_run(struct guard *guard, int user_ns);
void guard_tell(struct guard *guard, const char *format, ...) printf_like(2);
void guard_tell_held(struct guard *guard, const char *path, const char *why); /* for watch */
void guard_stop(struct guard *guard, const char *format, ...) printf_like(2);
struct watched *guard_add(struct guard *guard, struct watched_path plan);
bool is_in_run(const struct guard *guard, struct timespec changed);
/* lstat. Where a failure does not prove an absence, it goes to unread_note, which brings another look at all.
 */
bool look_at(const char *path, struct stat *about);
/* Whether PATH was made, moved or written since the run began. */
bool changed_in_run(const struct guard *guard, const char *path);

static inline bool same_id(struct git_id a, struct git_id b)
{
	return memcmp(&a, &b, sizeof(a)) == 0;
}

static inline bool is_writable(const struct guard *guard, const char *path)
{
	return view_lookup(&guard->files->view, path)->access == ACCESS_WRITE;
}

/* Whether the command may have made a change to the host's own files. COVERED: a shadow lay over them. */
static inline bool may_be_commands(const struct guard *guard, const struct watched *watched, bool covered)
{
	return watched->linked || (watched->plan.writable && (!covered || guard->plan->nested));
}

/* watch.c. An event counts for every path that has its name as a part. Without inotify, all count each time.
 */
void watch_open(struct guard *guard);
/* Readable when there are events; -1 if the caller must poll. */
int watch_fd(const struct guard *guard);
void watch_collect(struct guard *guard);
/* Watches the folders that now lead to it. NEW: it has not been watched before. */
void watch_way(struct guard *guard, struct watched *watched, bool new);
/* Counts what happens to, or in, the open FD for WATCHED or, if that is NULL, as a reason to look at
 * repositories. */
void watch_also(struct guard *guard, struct watched *watched, int fd, bool folder);
/* Has the index in the folder PATH looked at when it changes. */
void watch_index(struct guard *guard, const char *path);

/* cover.c: mounts in the running sandbox. TARGET is an O_PATH descriptor there. Each returns a negative errno
 * on failure. */
int cover_visit(struct guard *guard, int (*errand)(struct guard *guard, void *context), void *context);
int cover_open(const struct guard *guard, const char *inner);
/* During a visit: opens the folder for shadows. Root has no id in the sandbox's file systems, so it mounts
 * its own. */
int cover_store(struct guard *guard);
bool cover_in_place(int target);
int cover_read_only(struct guard *guard, int target);
/* With an empty folder, or a file of CONTENT. */
int cover_hide(struct guard *guard, int target, struct bytes content);
/* With SOURCE, a path in the sandbox too, and the mounts in it. Returns the new mount. */
int cover_with(struct guard *guard, int target, int source);
int cover_remove(struct guard *guard, int target);

/* versions.c. These follow no link, and return a negative errno on failure. */
/* Reads all but what has a rule of its own, and watches its folders. An absent tree is empty. -EFBIG past the
 * limits. */
int versions_read(struct guard *guard, struct watched *watched, struct side side, struct versions *tree);
/* For what must be a single file. */
int versions_read_file(struct guard *guard, struct watched *watched, struct side side, struct versions *tree);
void versions_free(struct versions *tree);
#define auto_versions __attribute__((cleanup(versions_free)))
/* Never NULL. */
const struct version *versions_find(const struct versions *tree, const char *name);
/* Appends a copy, unless it is absent. NAME comes after all that the tree has. */
void versions_add(struct versions *tree, const char *name, const struct version *version);
bool version_same(const struct version *a, const struct version *b);
/* Replaces or removes the file NAME. What it creates belongs to the owner of the folder that holds it. */
int version_write(struct side side, const char *name, const struct version *version);
/* Makes TREE's empty folders in the open folder DIR. */
int versions_make_empty(const struct versions *tree, int dir);
/* Removes the empty folders that lead to NAME. */
void versions_prune(struct arena *arena, struct side side, const char *name);
bool is_being_written(int fd);
/* Notes what the two sides hold, and returns whether that has stayed the same for a moment. */
bool versions_are_stable(const struct guard *guard, struct watched *watched, const struct versions *a,
			 const struct versions *b);

/* shadow.c, settings.c and check.c. Each begin is before the command starts; each check puts a path right. */
int shadow_begin(struct guard *guard, struct watched *watched);
/* Reads a folder for shadow_begin while the sandbox is still being built. */
void shadow_read_ahead(struct guard *guard, struct watched *watched);
/* For a path that becomes protected later: what it has now is taken for the host's. */
void shadow_take_base(struct guard *guard, struct watched *watched);
void shadow_check(struct guard *guard, struct watched *watched);
int settings_begin(struct guard *guard, struct watched *watched);
void settings_check(struct guard *guard, struct watched *watched);
void fixed_check(struct guard *guard, struct watched *watched);

/* flow.c: one comparison of a shadowed or screened path. */
struct pass {
	struct guard *guard;
	struct watched *watched;
	struct side host_side, own_side;
	struct versions host, own, next; /* `own` is the shadow's, and `next` the new base */
	bool stable, forced;
	bool unsettled, strange; /* something was put off; something unknown is to get a shadow */
	const struct watched *spare;
	const struct repository *indexed; /* whose `entries` for the path have been read; or NULL */
	struct git_entries entries;
	bool index_written; /* during the run */
	int head_read;	    /* 1 once `head` has HEAD's files there; negative if that failed */
	VEC(struct known_file) head;
};

void flow_all(struct pass *pass);
void flow_save(struct pass *pass, int read);

/* missed.c: the known version, or absence, that git has put at PATH since BASE; or NULL. */
const struct version *missed_version(struct pass *pass, const char *path, const struct version *base);

/* shadow_mount.c. */
/* Returns a new folder in the store, as the sandbox's folder LIKE is. */
int shadow_create(struct guard *guard, struct watched *watched, int like);
/* Mounts a copy of CONTENT on TARGET, which is the host's folder REAL. Takes both descriptors. */
int shadow_mount(struct guard *guard, struct watched *watched, const struct versions *content, int target,
		 int real);
/* 1, 0, or a negative errno if that cannot be told. */
int shadow_in_place(const struct guard *guard, const struct watched *watched);
void shadow_drop(struct guard *guard, struct watched *watched);
/* The shadowed path whose help shadow_replace needs, or NULL if the folder must stay screened. */
const struct watched *shadow_spare(const struct guard *guard, const struct watched *watched, int parent);
/*
 * Puts a new folder with `base` in the place of the host's, under a shadow with CONTENT. Unless IMPATIENT, it
 * gives -EAGAIN if someone has gone to work there meanwhile.
 */
int shadow_replace(struct guard *guard, struct watched *watched, const struct watched *spare, int parent,
		   const struct versions *content, bool impatient);

/* keys.c. */
struct settings {
	struct guard *guard;
	struct arena arena;
	const char *path;
};

/* Sorts the keys in which NEW differs from OLD. DROPPING: to remove any key is harmless. */
void keys_sort(struct settings *file, const struct pairlist *old, const struct pairlist *new, bool dropping,
	       struct strlist *harmless, struct strlist *risky);

/* settings.c, for a file that has no shadow: holds it if it sets more than is harmless, and keeps the rest.
 */
void settings_screen(struct guard *guard, const char *path);

/* in_tree.c. Sets `tracked`; or `read_only`, if git would stage the link, and the file itself must stand
 * there. */
void in_tree_begin(struct guard *guard, struct watched *watched);
/* For when git has given up an index's lock, as it does on refusing a checkout. */
void in_tree_explain(struct guard *guard);

/* placeholder.c: whether what has appeared, open as ON_HOST, is an empty mount point of a nested sandbox. */
bool placeholder_settle(struct guard *guard, struct watched *watched, int on_host);

/* hold.c. */
/* Moves the link-free PATH away, and puts BASE in its place unless that is NULL. Returns whether it is gone.
 */
bool hold_take(struct guard *guard, const char *path, const char *kind, const struct version *base,
	       const char *why);
/* Records NEW, which only the command has. WHY may be NULL, to say nothing. */
void hold_copy(struct guard *guard, const char *path, const char *kind, const struct version *base,
	       const struct version *new, const char *why);
/* Records the whole of an open folder. */
void hold_folder(struct guard *guard, const char *path, int folder, const char *why);
/* The path was link-free at the start, so a link on the way to it is new. */
void hold_detour(struct guard *guard, const char *path);
/* Undoes a chmod by which the command closed the folder PATH, or one above it. */
void reopen_way(struct guard *guard, const char *path);

/* history.c. */
struct repository {
	const char *checkout;
	size_t hash_len;
	struct history history;
	struct strlist tips;   /* the text of its refs at the start */
	struct strlist marked; /* the entries whose skip-worktree bit is ours */
	uint64_t marked_ms;
	unsigned told;
};

/* The innermost checkout around PATH that now has a .git, with NAME set to the path in it; or NULL. */
struct repository *repository_of(struct guard *guard, const char *path, const char **name);
/* Its link-free git folder if the command can write to that, or NULL. */
const char *repository_git_dir(struct guard *guard, struct arena *arena, const struct repository *repository);
/* Before the command starts. */
void history_take_all_tips(struct guard *guard);
void history_take_tips(struct guard *guard, struct repository *repository);

/* known.c: what the repositories had before the run, and what the host has had since. */
void known_add(struct guard *guard, const char *path, const struct version *version);
/* STORED: only the history counts. */
bool known_version(struct guard *guard, const char *path, const struct version *version, bool stored);
/* Whether the repository seems to have stored it since. The command can fake that, so it only excuses a
 * removal. */
bool known_loose(struct guard *guard, const char *path, const struct version *version);
bool known_id(struct guard *guard, const char *path, struct git_id id);
void known_end(struct guard *guard);
struct git_id version_id(struct guard *guard, const char *path, const struct version *version);

/* marks.c: the skip-worktree bits by which git records no change that nobody made. */
void marks_update(struct guard *guard);
/* Whether git is at work in PATH's checkout, or has not yet had time to see the bits. */
bool marks_pending(struct guard *guard, const char *path);

/* screen.c: repositories that no shadow covers. ALL: also those that only a walk finds. */
void screen_repositories(struct guard *guard, bool all);
/* rebase.c: once the command has ended, for a git folder's "rebase-merge" or "sequencer". */
void rebase_screen(struct guard *guard, const char *folder);
/* search.c: each folder below the writable ones that has a .git and may have changed. */
struct strlist search_checkouts(struct guard *guard, struct arena *arena);
/* adopt.c: protects what the repositories have come to name. */
void adopt_named(struct guard *guard);
/* patterns.c, once the command has ended. */
void screen_patterns(struct guard *guard);
