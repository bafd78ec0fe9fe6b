/* What the parts of extract_layer share. Paths are absolute in the image, and hold no "." or "..". */
#pragma once

#include "rootfs-tools/unpack/internal.h"

struct extractor {
	struct extract_options options;
	struct tar *tar;
	int root;
	struct layers lower, merged; /* `merged` has the new layer on top */
	struct arena *arena;	     /* lasts for the layer */
	struct arena scratch;	     /* lasts for one entry */

	/* The folder that entries now go into, and its times before they did. */
	char *folder_path, *folder_real; /* as an entry has it, and without links */
	int folder;
	struct timespec folder_times[2];

	struct attributes stated; /* the current entry's, before its owners were placed */

	struct strlist whiteouts;
	struct strlist devices; /* those that were left out */
	struct err *err;
};

/* extract.c */

int extract_clean_path(struct extractor *extractor, const char *typed, const char **path);
/* Creates NAME in the current folder from a file's, a folder's, a link's or a named pipe's ENTRY. */
int extract_node(struct extractor *extractor, const char *name, const struct tar_entry *entry);

/* folders.c */

/* Makes PATH the current folder. A link on the way is followed within the image; what is absent is created.
 */
int folder_enter(struct extractor *extractor, const char *path);
void folder_leave(struct extractor *extractor);

/* ATTRIBUTES' ids are as our user namespace has them. */
int attributes_apply(const struct extractor *extractor, int fd, const struct attributes *attributes);
struct attributes attributes_of(const struct stat *about);

/* whiteouts.c */

/* If PATH is one of the markers by which a layer deletes, takes note of it and returns 1. */
int whiteout_note(struct extractor *extractor, const char *path);
/* Hides what the lower layers have at PATH, once the layer's own files are known. */
int whiteout_add(struct extractor *extractor, const char *path);
int whiteouts_apply(struct extractor *extractor);
bool whiteout_is_marker(const char *path);
