/*
 * The bytes of a project's snapshots, in "packs/" beside its records. Small files lie end to end in a pack,
 * since making a file costs more than filling it. A large one is a pack of its own, and shares its blocks
 * where the file system can. No pack changes once a tree names it.
 */
#pragma once

#include "base/file.h"
#include "runtime/changes/snapshot/tree.h"

struct packs {
	const char *folder;
	int dir; /* with a shared lock, which keeps a sweep away */
	int in, out;
	uint64_t in_id, out_id, out_len;
};

#define PACKS_INIT                             \
	{                                      \
		.dir = -1, .in = -1, .out = -1 \
	}
#define auto_packs __attribute__((cleanup(packs_close)))

/* FOLDER holds the project's records. */
int packs_open(struct packs *store, const char *folder, struct err *err);
void packs_close(struct packs *store);

/* These take a node that is stored, or else one that has a `file`. They return a negative errno on failure.
 */

/* Copies NODE's file in. */
int packs_add(struct packs *store, struct node *node);
/* Whether A and B have one kind, mode and content: 1 or 0. */
int packs_same(struct packs *store, const struct node *a, const struct node *b);
int packs_same_bytes(struct packs *store, const struct node *a, const struct node *b);
/* An absent node is empty. -EFBIG past 256 MiB. */
int packs_read(struct packs *store, struct arena *arena, const struct node *node, struct bytes *content);
/* Gives the open file NODE's owner and mode. */
int packs_dress(const struct node *node, int fd);
/* Makes NAME in DIR with NODE's kind, content, owner and mode; a folder is empty. */
int packs_make(struct packs *store, const struct node *node, int dir, const char *name);

/* A path at which the two trees differ. */
struct change {
	const char *path;
	const struct node *from, *to;
};

struct changes VEC_OF(struct change);

/* Nothing is listed below a folder whose content either tree lacks. */
int packs_compare(struct packs *store, struct arena *arena, const struct tree *from, const struct tree *to,
		  struct changes *changes, struct err *err);
