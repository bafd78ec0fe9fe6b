/* Between the files of this folder. */
#pragma once

#include "base/err.h"
#include "base/file.h"
#include "rootfs-tools/store/layers.h"
#include "rootfs-tools/unpack/blob.h"
#include "rootfs-tools/unpack/tar.h"
#include "spec/image/ids.h"

/* confine.c */

/* What a worker that writes a layer may touch. */
struct reach {
	int store;	    /* a descriptor; confine replaces it with a read-only one */
	const char *folder; /* relative to the store */
	int writable;	    /* set by confine: that folder */
};

/*
 * For a worker with an id space. Afterwards it has an empty root, no network, no other process in sight, no
 * terminal and no environment. With REACH it keeps the capabilities to own files, and otherwise none.
 */
int confine(struct reach *reach, struct err *err);

/* sha256.c */

struct digest {
	char hex[65];
};

int sha256_bytes(struct bytes bytes, struct digest *digest, struct err *err);

/* Reads BLOB to its end, and passes it on to COPY unless that is -1. Gives -EPIPE if COPY's reader is gone.
 */
int sha256_blob(struct blob blob, int copy, struct digest *digest, uint64_t *size, struct err *err);

/* WHAT names the content for the message. */
int digest_check(const struct digest *digest, const char *expected, const char *what, struct err *err);

/* extract.c */

struct extract_options {
	uint32_t owners; /* ids from this one up become root's */
	/* For a copy of a stored layer: its owners shift around these ids, and its overlay marks stay. */
	const struct id_pair *kept;
};

/* ROOT is an empty folder; LOWER are the layers that it will lie on. */
int extract_layer(struct tar *tar, int root, const struct layers *lower, struct extract_options options,
		  struct err *err);

/* pipeline.c */

struct layer_job {
	struct blob blob;
	bool from_folder; /* blob.fd is a folder to pack */

	int store;
	const char *target;	     /* an empty folder, relative to the store */
	const struct strlist *lower; /* likewise; the lowest first */
	const struct id_space *space;
	const struct id_pair *kept; /* as in extract_options */
};

/* DIGEST and SIZE are those of the plain tar file. */
int pipeline_unpack(const struct layer_job *job, struct digest *digest, uint64_t *size, struct err *err);
