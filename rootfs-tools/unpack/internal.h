/* Between the files of this folder. */
#pragma once

#include "base/err.h"
#include "base/file.h"
#include "base/text.h"
#include "rootfs-tools/store/layers.h"
#include "rootfs-tools/store/owner.h"
#include "rootfs-tools/unpack/blob.h"
#include "rootfs-tools/unpack/tar.h"
#include "spec/image/ids.h"

/* confine.c */

/* What a worker that writes a layer may touch. */
struct reach {
	int store;	    /* a descriptor; confine replaces it with a read-only one. */
	const char *folder; /* relative to the store; NULL for none */
	int writable;	    /* set by confine: that folder */
};

/*
 * For a worker with an id space. Afterwards it has an empty root, no network, no other process in sight, no
 * terminal and no environment. With REACH it keeps the capabilities to own files, and otherwise none.
 */
int confine(struct reach *reach, struct err *err);

/* Likewise, in a container's user namespace. It joins the mount namespace MOUNTS, and opens that one's ROOT.
 */
int confine_in_mounts(int mounts, int *root, struct err *err);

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

/* Under overlayfs's own prefix, so that no container sees or sets it. */
#define OWNER_XATTR "user.overlay.hedgerow.owner"

/* Overlayfs obeys user.overlay.*, so an image may not set those. */
static inline bool xattr_travels(const char *name)
{
	return (text_after(name, "user.") && !text_after(name, "user.overlay.")) ||
	       streq(name, "security.capability");
}

static inline bool mode_travels(mode_t mode)
{
	return S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode);
}

struct extract_options {
	uint32_t owners;	    /* ids from this one up become root's */
	const struct id_pair *kept; /* for a copy of a stored layer: its owners shift around these ids */
	struct ledger *ledger;	    /* a layer's; else NULL */
	bool unprivileged;	    /* no file gets capabilities */
};

/* ROOT is an empty folder; LOWER are the layers that it will lie on. */
int extract_layer(struct tar *tar, int root, const struct layers *lower, struct extract_options options,
		  struct err *err);

/* pipeline.c */

/* A worker that writes a plain tar file. */
struct producer {
	int (*write)(const struct producer *producer, int out, struct err *err);
	const void *context;
	const struct id_space *space; /* as in struct work */
	int fds[2];		      /* what it keeps open; the first is what it reads */
	size_t fd_count;
};

/* Returns the pipe that it writes to. */
int producer_start(struct worker *worker, const struct producer *producer, struct err *err);
/* Runs it to its end, with OUT as that pipe. */
int producer_pour(const struct producer *producer, int out, struct err *err);
/* Runs it to its end, only to learn the digest and the size. */
int producer_measure(const struct producer *producer, struct digest *digest, uint64_t *size, struct err *err);

/* The ids that a worker needs if it owns no file. */
const struct id_space *least_space(const struct id_space *space);

/* Gives BLOB without its compression. */
struct producer producer_of_blob(const struct blob *blob, const struct id_space *space);

struct layer_job {
	struct producer source;

	int store;
	const char *target;	     /* an empty folder, relative to the store */
	int frame;		     /* an empty file, for the ledger */
	const struct strlist *lower; /* likewise; the lowest first */
	const struct id_space *space;
	const struct id_pair *kept; /* as in extract_options */
};

/* DIGEST and SIZE are those of the plain tar file. */
int pipeline_unpack(const struct layer_job *job, struct digest *digest, uint64_t *size, struct err *err);
