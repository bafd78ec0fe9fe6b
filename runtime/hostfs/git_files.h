/* Reads a repository's files, any of which a command may have shaped: nothing here blocks or grows unbounded.
 */
#pragma once

#include <sys/stat.h>

#include "spec/git/config.h"
#include "spec/git/index.h"

/* Set while a command runs, which could cut a mapped file short. */
extern bool git_files_may_shrink;

/* Returns 0, or a negative errno if PATH is not a regular file of at most GIT_CONFIG_MAX bytes. */
int git_read_file(struct arena *arena, const char *path, struct bytes *content);

/* The settings up to the first fault; none if the file cannot be read. */
struct pairlist git_read_config(struct arena *arena, const char *path);

/* The absolute path that the file at PATH holds after PREFIX, or NULL. */
const char *git_read_pointer(struct arena *arena, const char *path, const char *prefix);

/* Whether git would take the folder DIR for a repository. */
bool git_is_repository(struct arena *arena, const char *dir);

/* The paths of the entries in FOLDER; none if it cannot be read. */
struct strlist git_list_folder(struct arena *arena, const char *folder);

/*
 * Appends the submodule paths in DIR's index, whose settings are CONFIG; see git_index_links. Fails if some
 * may be missing: with EBADMSG if the index was read, but not to its end.
 */
int git_read_submodules(struct arena *arena, const char *dir, const struct pairlist *config,
			struct strlist *paths);

/* By the settings of the git folder DIR. */
size_t git_hash_len(struct arena *arena, const char *dir);

/* A copy of an index, which a running command cannot cut short as it can a mapping. */
struct git_index {
	const char *dir;
	struct bytes content;
	size_t hash_len;
	struct stat about;
};

/* DIR is link-free. These return 0 or a negative errno. */
int git_read_index(struct arena *arena, const char *dir, struct git_index *index);
/* Writes INDEX back with git_index_mark, under git's lock. -EAGAIN: git has the lock, or has changed it
 * since. */
int git_mark_index(struct arena *arena, const struct git_index *index, const struct git_entries *entries);
