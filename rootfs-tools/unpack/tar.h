/* Tar files and their compression. libarchive sits behind this file; call it only where confine has run. */
#pragma once

#include <sys/stat.h>

#include "base/file.h"
#include "rootfs-tools/unpack/blob.h"

struct tar;

struct attributes {
	int64_t uid, gid;
	mode_t mode; /* with the type */
	struct timespec mtime;
};

/* The strings are good until the next entry. */
struct tar_entry {
	const char *path;
	const char *hard_link, *link; /* or NULL */
	struct attributes attributes;
	uint64_t size;
	int64_t offset; /* where the content lies in the blob as it is; -1 if it is compressed or sparse */
};

/* With DECOMPRESS, the blob may be gzip, zstd, xz or bzip2. */
int tar_open(struct blob blob, bool decompress, struct tar **tar, struct err *err);
void tar_close(struct tar **tar);
#define auto_tar __attribute__((cleanup(tar_close)))

/* Returns 1 for an entry, and 0 at the end. */
int tar_next(struct tar *tar, struct tar_entry *entry, struct err *err);

/* Writes the entry's content to FD, from the offset START on. */
int tar_save(struct tar *tar, int fd, uint64_t start, struct err *err);

/* Gives the entry's next extended attribute, or false. */
bool tar_next_xattr(struct tar *tar, const char **name, struct bytes *value);

/* Writes BLOB to OUT without its compression, if it has any. */
int tar_decompress(struct blob blob, int out, struct err *err);

/* Writes the working directory to OUT as a tar. This parses nothing, so it needs no confinement. */
int tar_pack(int out, bool unmapped_is_root, struct err *err);
