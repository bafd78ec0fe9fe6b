/* From a view to OCI mounts. */
#pragma once

#include "spec/oci/bundle.h"
#include "spec/paths/view.h"

enum {
	VIEW_MOUNTS_MAX = 20000
};

struct mounter {
	struct arena *arena;
	struct bundle *bundle;
	const struct view *view;
	bool nested;
	struct strlist shown; /* where mount_content will be asked to mount */

	/* Filled in as the mounts are made. */
	struct strlist *pins; /* for each place: the folders in its mount that must not be renamed */
	const char *empty_file, *empty_folder;
	unsigned made; /* bundle files so far, for their names */
};

/* The first mount. */
void mount_root(struct mounter *mounter);

/* Every other place of the view, each after those above it. */
void mount_places(struct mounter *mounter);

/* A bundle file, read-only at PATH, even if PATH is a link. */
void mount_content(struct mounter *mounter, const char *path, mode_t mode, struct bytes content);

/* The bundle folder LAYER over the folder PATH, read-only. */
void mount_layer(struct mounter *mounter, const char *layer, const char *path);

/* Shows the host's file at PLACE's PATH, read-only, at ASIDE, and at PATH itself a link to that. */
void mount_aside(struct mounter *mounter, const struct place *place, const char *path, const char *aside);
