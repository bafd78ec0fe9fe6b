/* Whole files and folder trees, at paths that we trust. For a path under someone else's root, see inroot.h.
 */
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include "base/arena.h"

/* `data` is followed by a NUL. */
struct bytes {
	const char *data;
	size_t len;
};

/* Reads to the end, or fails with EFBIG past LIMIT. NAME is for the message. */
int file_read_fd(struct arena *arena, int fd, const char *name, size_t limit, struct bytes *out,
		 struct err *err);
int file_read(struct arena *arena, int dir, const char *path, size_t limit, struct bytes *out,
	      struct err *err);

/*
 * Fails if PATH names one file as it is written and another to the kernel, where ".." follows a link. The
 * folder that ".." leaves is not protected with the file, so a command can put a link in its place.
 */
int file_check_dots(const char *path, struct err *err);

/* Writes TEXT to a file that exists, in one write, as /proc and cgroup files require. */
int file_poke(int dir, const char *path, const char *text, struct err *err);

/* Creates PATH, which must not exist. */
int file_create(int dir, const char *path, struct bytes content, mode_t mode, struct err *err);

/* Replaces PATH by rename, so that a reader sees the old content or the new. */
int file_replace(int dir, const char *path, struct bytes content, mode_t mode, struct err *err);

/* A descriptor at the start of a file that has no name, or a negative errno. */
int file_in_memory(struct bytes content);

/* Creates PATH and any missing parents. */
int dir_create(int dir, const char *path, mode_t mode, struct err *err);

/* Removes NAME and all below it, whatever the modes, following no link. An absent NAME is no error. */
int tree_remove(int dir, const char *name, struct err *err);
