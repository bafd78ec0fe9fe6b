/* git's index, versions 2 to 4. INDEX need not end in a NUL. */
#pragma once

#include <time.h>

#include "base/vec.h"
#include "spec/git/hash.h"

enum {
	GIT_LINKS_MAX = 4096
};

/*
 * Appends the path of each submodule entry to PATHS. Returns false if the list may be incomplete: the index
 * is damaged or newer, or has more than GIT_LINKS_MAX of them.
 * A split index leaves the name of a replaced entry to its shared half; such a path is "".
 */
bool git_index_links(struct arena *arena, struct bytes index, size_t hash_len, struct strlist *paths);

struct git_entry {
	const char *name;
	bool skipped; /* the skip-worktree bit: git then leaves the file alone */
	uint32_t mode;
	struct timespec changed; /* the file's ctime when git last saw it with this content */
	struct git_id id;
};

/* Sorted by name, as strcmp does. */
struct git_entries VEC_OF(struct git_entry);

/* Appends each entry that is one of the sorted NAMES, or lies below one; all if that is NULL. Returns false
 * if the index is damaged or split. */
bool git_index_select(struct arena *arena, struct bytes index, size_t hash_len, const struct strlist *names,
		      struct git_entries *entries);

/* The index with the bit of each of ENTRIES as they have it; no data if it is damaged or split. */
struct bytes git_index_mark(struct arena *arena, struct bytes index, size_t hash_len,
			    const struct git_entries *entries);

/* The ID in the name of a split index's shared half. Returns false for any other index. */
bool git_index_shared(struct bytes index, size_t hash_len, struct git_id *id);
/* Both halves as one index, which git splits again if it wants to; no data if one is damaged. */
struct bytes git_index_join(struct arena *arena, struct bytes index, struct bytes shared, size_t hash_len);
