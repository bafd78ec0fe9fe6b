/* Reading folders and copying trees. No error is ever taken for the end of a folder. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>

#include "base/vec.h"

/* Gives the next entry other than "." and "..". Returns 1, 0 at the end, or a negative errno. */
int dir_read(DIR *stream, const struct dirent **entry) __attribute__((warn_unused_result));

struct dir_entry {
	const char *name;
	unsigned char type; /* DT_REG and its kin; some file systems give DT_UNKNOWN */
	int folder;	    /* a descriptor of the folder that holds it */
	DIR *stream;
};

struct dir_entry dir_begin(int dir, const char *path, int flags);
int dir_step(struct dir_entry *entry);
void dir_end(struct dir_entry *entry);

/*
 * Declares ENTRY as each entry of the folder PATH in turn. FLAGS is 0 or O_NOFOLLOW. Once the loop has run
 * out, the int RESULT is 0, or the negative errno with which opening or reading failed.
 */
#define dir_each(entry, dir, path, flags, result)                                                    \
	for (__attribute__((cleanup(dir_end))) struct dir_entry entry = dir_begin(dir, path, flags); \
	     ((result) = dir_step(&(entry))) > 0;)

/* Appends every name in the folder PATH. An absent folder holds none. */
int dir_list(struct arena *arena, const char *path, struct strlist *names, struct err *err);

struct copy_rules {
	bool exact; /* owners and modes are kept; otherwise the copy is ours alone, and not executable */
	int64_t bytes, entries; /* EFBIG past these */
	int levels;		/* ENAMETOOLONG past this */
};

#define COPY_WHOLE ((struct copy_rules){ true, INT64_MAX, INT64_MAX, 129 })

/*
 * Copies NAME in the folder FROM, which may be changing, to NEW_NAME in the folder TO. It follows no link,
 * and leaves sockets, pipes and devices out. Files share their blocks where the file system can. Returns 0,
 * or a negative errno and leaves what it has made.
 */
int tree_copy(int from, const char *name, int to, const char *new_name, struct copy_rules rules);
/* Likewise for all that FROM holds. */
int tree_copy_content(int from, int to, struct copy_rules rules);
