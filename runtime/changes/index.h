/* A repository's index, split or not. DIR is its link-free git folder. These return 0 or a negative errno. */
#pragma once

#include "runtime/hostfs/git_files.h"

/* ENTRIES are those of git_index_select. An absent index has none. */
int index_read(struct arena *arena, const char *dir, const struct strlist *names, struct git_index *index,
	       struct git_entries *entries);

/* Returns the skip-worktree bit of the file NAME; -ENOENT if the index does not list that. */
int index_get_skipped(const char *dir, const char *name);
/* Sets or clears it, if the index lists NAME. */
int index_set_skipped(const char *dir, const char *name, bool skipped);

/* The entry for exactly NAME, or NULL. */
struct git_entry *index_entry(const struct git_entries *entries, const char *name);

/* The innermost folder above PATH that has a .git, with NAME set to the path in it; or NULL. */
const char *checkout_around(struct arena *arena, const char *path, const char **name);
