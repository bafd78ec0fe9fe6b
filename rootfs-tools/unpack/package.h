/* The files that make up saved images: a folder, or a tar file that is read in place. */
#pragma once

#include "base/vec.h"
#include "rootfs-tools/unpack/blob.h"
#include "rootfs-tools/unpack/ingest.h"

struct member {
	const char *path, *link; /* clean and absolute; `link` may be NULL */
	struct blob blob;
};

struct package {
	int fd;
	int spool;   /* holds the members of a tar file that is compressed, or comes down a pipe */
	int current; /* the folder's file that was found last */
	bool folder;
	VEC(struct member) members;
};

#define PACKAGE_INIT                                 \
	{                                            \
		.fd = -1, .spool = -1, .current = -1 \
	}

/* PATH is one of our own, or NULL for standard input. Returns a descriptor above 2, and describes it in BLOB.
 */
int source_open(const char *path, struct blob *blob, bool *folder, struct err *err);

/* NAME is for messages. */
int package_open(struct ingest *ingest, const char *path, const char *name, struct package *package);
void package_close(struct package *package);
#define auto_package __attribute__((cleanup(package_close)))

/* BLOB is good until the next call. Gives -ENOENT for an absent file. */
int package_find(struct package *package, const char *path, struct blob *blob, struct err *err);
