/* From folders to a tree. No link is followed, and sockets, pipes and devices are left out. */
#pragma once

#include "runtime/changes/snapshot/run.h"

enum {
	SCAN_NODES_MAX = 500000,
	SCAN_GIB_MAX = 8, /* of bytes that the store does not have yet */
};

/* Appends all of FILE, under the name PATH, and stores nothing. */
int scan_folder(struct arena *arena, const char *file, const char *path, struct tree *tree, struct err *err);

/* Fills in run->base from the host, and saves it. It fails past the limits. */
int scan_base(struct arena *arena, struct packs *store, struct run *run, struct err *err);

/*
 * Fills in run->result, by the ignore rules of run->base. A file past the limit is NODE_UNREAD. Unless KEEP,
 * nothing is written.
 */
int scan_result(struct arena *arena, struct packs *store, struct run *run, bool keep, struct err *err);

/* Call it after each step of a long job. From the first second on, it tells how far that is. */
struct progress {
	const char *doing;
	uint64_t total, done, due_ms;
};

void progress_step(struct progress *progress, uint64_t size);
