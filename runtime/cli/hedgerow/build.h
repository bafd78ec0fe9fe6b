/*
 * build runs buildah in a sandbox of its own, so that the host rules hold for all that a Dockerfile does. Its
 * root is a work folder of the store, with the host's programs read-only.
 */
#pragma once

#include "rootfs-tools/store/sweep.h"
#include "runtime/cli/request_flags.h"

/* In the sandbox. */
#define BUILD_CONTEXT "/context"
#define BUILD_FILE "/Dockerfile"
#define BUILD_STORAGE "/storage"
#define BUILD_RESULT "/result"

struct build_root {
	struct store *store;
	struct work_folder work;
	const char *path;
	const char *cache; /* where this context's storage waits between builds, relative to the store */
	bool one_id;
	struct strlist arguments; /* NAME=VALUE, for an ARG: the steps get these, and the image does not */
};

/* CONTEXT is a real path. Makes REQUEST run in the new root, and starts its command, which takes buildah
 * build's arguments. */
int build_root_create(struct store *store, const char *context, struct build_root *root,
		      struct request *request);
/* Only before the sandbox runs. */
int build_root_write(const struct build_root *root, const char *path, struct bytes content);
/* Keeps the storage for the next build, and removes the rest. */
void build_root_close(struct build_root *root);
#define auto_build_root __attribute__((cleanup(build_root_close)))
