/* Tar files and their compression. libarchive sits behind this file; read only where confine has run. */
#pragma once

#include <sys/stat.h>

#include "base/file.h"
#include "base/vec.h"
#include "rootfs-tools/unpack/blob.h"
#include "rootfs-tools/unpack/ledger.h"

struct tar;
struct tar_writer;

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

/* With DECOMPRESS, the blob may be gzip, zstd, xz or bzip2. What is saved is charged to LEDGER, unless NULL.
 */
int tar_open(struct blob blob, bool decompress, struct ledger *ledger, struct tar **tar, struct err *err);
void tar_close(struct tar **tar);
#define auto_tar __attribute__((cleanup(tar_close)))

/* Returns 1 for an entry, and 0 at the end. */
int tar_next(struct tar *tar, struct tar_entry *entry, struct err *err);

/* Writes the entry's content to FD, from the offset START on. */
int tar_save(struct tar *tar, int fd, uint64_t start, struct err *err);

/* Before tar_save: has the ledger's frame name the layer's file PATH in place of the entry's content. */
int tar_refer(struct tar *tar, const char *path, struct err *err);

/* Reads what follows the last entry. */
int tar_drain(struct tar *tar, struct err *err);

/* Gives the entry's next extended attribute, or false. */
bool tar_next_xattr(struct tar *tar, const char **name, struct bytes *value);

/* Writes BLOB to OUT without its compression, if it has any. */
int tar_decompress(struct blob blob, int out, struct err *err);

/* Writing parses nothing, so it needs no confinement. The same entries always give the same bytes. */
int tar_create(int out, struct tar_writer **writer, struct err *err);
int tar_finish(struct tar_writer *writer, struct err *err);
void tar_abandon(struct tar_writer **writer);
#define auto_tar_writer __attribute__((cleanup(tar_abandon)))

struct xattr {
	const char *name;
	struct bytes value;
};

struct new_entry {
	const char *path, *link;
	struct stat about; /* the second name of a file with several becomes a hard link */
	VEC(struct xattr) xattrs;
	struct blob content; /* a regular file's; or else: */
	const char *text;
};

int tar_write(struct tar_writer *writer, const struct new_entry *entry, struct err *err);
