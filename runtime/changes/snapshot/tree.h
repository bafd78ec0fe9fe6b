/*
 * A tree lists what some folders held at one moment, by the host's paths. Its file has the format's version,
 * the id of the boot that wrote it, 'y' once it and all that it names are on the disk, and then, for each
 * node, its struct stamp and its path, in this machine's byte order.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/vec.h"

enum {
	NODE_FRESH = 1,	  /* so new that its times may not show the next write */
	NODE_IGNORED = 2, /* a folder whose content is left out */
	NODE_OWN = 4,	  /* likewise, as it is hedgerow's */
	NODE_UNREAD = 8,  /* its content could not be had */
	NODE_SHUT = NODE_IGNORED | NODE_OWN | NODE_UNREAD,
};

struct stamp {
	uint32_t mode, flags, uid, gid;
	uint64_t size, inode;
	int64_t modified_ns, changed_ns;
	uint64_t pack, offset; /* where the store has a file's bytes or a link's text; 0: nowhere */
};

/* A file, a link or a folder. NULL stands for an absent one. */
struct node {
	struct stamp is;
	const char *path;
	const char *file; /* where it was found, if it has just been */
};

/* Sorted by path_order. */
struct tree VEC_OF(struct node);

struct stamp stamp_of(const struct stat *about);
/* Whether the file that had the stamp THEN is known to be unchanged NOW. */
bool stamp_holds(const struct stamp *then, const struct stamp *now);
/* Sets NODE_FRESH on what has changed since SINCE, a reading of the coarse clock. */
void tree_mark_fresh(struct tree *tree, struct timespec since);

static inline bool node_is_folder(const struct node *node)
{
	return node && S_ISDIR(node->is.mode);
}

const struct node *tree_find(const struct tree *tree, const char *path);
/* The node at PATH and those below it. */
struct tree tree_below(const struct tree *tree, const char *path);

/* Returns false if TEXT is damaged or of another version. The paths point into it. */
bool tree_parse(struct arena *arena, const char *text, size_t len, struct tree *tree);
/* -ESTALE if an earlier boot wrote it and did not sync it. */
int tree_load(struct arena *arena, const char *folder, const char *name, struct tree *tree, struct err *err);
int tree_save(const char *folder, const char *name, const struct tree *tree, struct err *err);
/* For a tree's open file. */
bool tree_is_synced(int fd);
int tree_mark_synced(int fd);
