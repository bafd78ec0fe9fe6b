/*
 * The one place that opens paths which someone else may have shaped. Each function returns a close-on-exec
 * descriptor or a negative errno, and sets errno too.
 */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <sys/types.h>

/* Opens PATH as if ROOT were "/": neither ".." nor a link can leave it. MODE counts with O_CREAT. */
int inroot_open(int root, const char *path, int flags, mode_t mode);

/* Returns an O_PATH descriptor for PATH under ROOT, and first creates it, with its parents, if it is absent.
 */
int inroot_ensure(int root, const char *path, bool folder);

/* Opens PATH, relative to DIR, and fails with ELOOP at a link such as /proc/self/exe, which can leave any
 * root. */
int open_no_magic(int dir, const char *path, int flags);

/* Opens PATH, relative to DIR, and fails with ELOOP if any part of it is a link. */
int open_no_links(int dir, const char *path, int flags, mode_t mode);

/* Likewise an O_PATH descriptor for the absolute folder PATH, which it first creates, with its parents. */
int folder_ensure_no_links(const char *path, mode_t mode);
