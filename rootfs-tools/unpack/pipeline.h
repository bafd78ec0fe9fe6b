/*
 * Unpacks one layer with three processes: a confined one decompresses, we take the digest, and another
 * confined one writes the files. The writer thus gets exactly the bytes that were measured, and a fault in
 * either cannot pass one layer off as another.
 */
#pragma once

#include "rootfs-tools/unpack/extract.h"
#include "rootfs-tools/unpack/sha256.h"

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
