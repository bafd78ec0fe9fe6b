/* What the two halves of cp share. One worker packs the source, and a confined one unpacks it. */
#pragma once

#include "rootfs-tools/store/helper.h"
#include "rootfs-tools/unpack/pack.h"

struct side {
	const char *typed;     /* the path as the user wrote it */
	const char *path;      /* absolute; it may end in "/" or "/." */
	const char *container; /* its name; NULL on the host */
	struct doorway door;
	int root; /* once entered */
	bool one_id;
	const char *real; /* if set, where `path` must lead */
};

/* For a worker: opens the root. In a container it is then confined, and is root there if there is one. */
int side_enter(struct side *side, struct err *err);
/* Follows links as if the side's root were the only one. FILE's `layer` is NULL if the path is absent. */
int side_find(struct arena *arena, const struct side *side, struct layer_file *file, struct err *err);
int side_absent(const struct side *side, struct err *err);
/* Whether the path is spelled as only a folder's can be. */
bool side_wants_folder(const struct side *side);

struct receiver {
	const struct helper_job *job;
	struct side side;
	struct blob input;
	bool stream; /* any tar file; otherwise its first entry is what is copied, and holds the rest */
};

/* A worker's `run`, whose context is a receiver. */
int receive(void *context, int channel, struct err *err);
