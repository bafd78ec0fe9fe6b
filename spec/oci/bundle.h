/* A config together with the files that it names in its own folder. */
#pragma once

#include "base/file.h"
#include "spec/oci/config.h"

/* The folder of a bundle that is never written to disk: the sandbox mounts a private tmpfs there. */
#define BUNDLE_STAGE "/proc/fs"

struct bundle_file {
	const char *path; /* relative to the bundle; parents are created */
	mode_t mode;	  /* with S_IFREG, S_IFDIR, or S_IFLNK (the content is then the target) */
	struct bytes content;
};

struct bundle {
	const char *dir; /* absolute, or BUNDLE_STAGE */
	struct oci_config config;
	VEC(struct bundle_file) files;
};

/* Adds a file and returns its absolute path, for use as a mount's source. */
const char *bundle_add(struct arena *arena, struct bundle *bundle, const char *path, mode_t mode,
		       struct bytes content);

/* Appends a mount. OPTIONS is comma-separated. */
struct oci_mount *bundle_mount(struct arena *arena, struct bundle *bundle, const char *type,
			       const char *source, const char *destination, const char *options);

/* Writes `files` under the folder DIR. */
int bundle_write_files(const struct bundle *bundle, int dir, struct err *err);

/* Writes config.json and `files` to DIR, which is bundle->dir. */
int bundle_write(const struct bundle *bundle, int dir, struct err *err);
