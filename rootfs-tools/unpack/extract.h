/* Writes a layer's tar file out as a folder that overlayfs can stack. */
#pragma once

#include "rootfs-tools/store/layers.h"
#include "rootfs-tools/unpack/tar.h"
#include "spec/image/ids.h"

struct extract_options {
	uint32_t owners; /* ids from this one up become root's */
	/* For a copy of a stored layer: its owners shift around these ids, and its overlay marks stay. */
	const struct id_pair *kept;
};

/* ROOT is an empty folder; LOWER are the layers that it will lie on. */
int extract_layer(struct tar *tar, int root, const struct layers *lower, struct extract_options options,
		  struct err *err);
