/* The walk behind scan.h. */
#pragma once

#include "runtime/changes/snapshot/run.h"

struct walk {
	struct arena *arena;
	struct packs *store;
	const struct run *run;	 /* NULL: no folder is left out */
	const struct tree *base; /* has the ignore rules; NULL: they are on disk */
	size_t nodes_max;	 /* -E2BIG past this; 0: no limit */
	struct tree *tree;
	struct err *err;
};

/* Appends all of FILE under the name PATH, in the order of a tree. */
int walk_root(struct walk *walk, const char *file, const char *path);
