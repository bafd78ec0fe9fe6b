/*
 * A path that the user typed. A command can plant a link or a pipe in a folder where the user then has us
 * read or write, so these refuse any that a command may have made. A path in /dev or /proc is taken as it is.
 */
#pragma once

#include "base/file.h"

/* Returns a descriptor. FLAGS and MODE are as for open. With O_RDONLY, "-" is standard input. */
int typed_path_open(const char *typed, int flags, mode_t mode, struct err *err);
int typed_path_read(struct arena *arena, const char *typed, size_t limit, struct bytes *text,
		    struct err *err);

/*
 * For a folder, or a file that is replaced by a rename. *REAL has no link now, so whoever opens it must
 * follow none. It is TYPED itself if that is NULL, or in /dev or /proc.
 */
int typed_path_resolve(struct arena *arena, const char *typed, const char **real, struct err *err);
