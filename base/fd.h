/* Descriptors. These return a negative errno and leave the wording to the caller. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

static inline bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Writes everything, and waits if FD is non-blocking and full. */
int fd_write_all(int fd, const void *bytes, size_t len);

/* Closes every descriptor from FIRST up, except the COUNT in KEEP. Negative entries are passed over. */
int fd_close_others(int first, const int *keep, size_t count);

/* Opens /dev/null on whichever of 0, 1 and 2 is closed, so that no later file takes its number. */
int fd_fill_stdio(void);

/* Points 0, 1 and 2 at /dev/null, so that a helper holds none of the user's pipes open. */
int fd_silence_stdio(void);

/* "/proc/self/fd/N", for calls that take only a path. */
struct fd_path {
	char text[32];
};

struct fd_path fd_path(int fd);

/* To the hard limit, for a process of ours that starts no command. */
void fd_raise_limit(void);
