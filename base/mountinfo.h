/* The host's mount table, as /proc/self/mountinfo gives it. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

struct host_mount {
	dev_t device;
	const char *root; /* the folder of that file system which is mounted */
	const char *path, *type;
	const char *options; /* the file system's own, between commas */
};

struct host_mounts VEC_OF(struct host_mount);

/* Lines that do not parse are passed over. */
struct host_mounts mountinfo_parse(struct arena *arena, const char *text);
int mountinfo_read(struct arena *arena, struct host_mounts *mounts, struct err *err);

/* The type of the file system that holds PATH; "" if none is listed. */
const char *mountinfo_type(const struct host_mounts *mounts, const char *path);

/* A mount strictly below the folder PATH, or NULL. */
const struct host_mount *mountinfo_below(const struct host_mounts *mounts, const char *path);

/* The other paths at which the file or folder PATH, or a part of it, is mounted. */
struct strlist mountinfo_aliases(struct arena *arena, const struct host_mounts *mounts, const char *path);
