/*
 * From a view to OCI mounts, and to the guard's plan. A volume shows the part of the view below its source at
 * its target. The host's root is one volume among others, with "/" for both.
 */
#pragma once

#include "spec/oci/bundle.h"
#include "spec/paths/guard_plan.h"

enum {
	VIEW_MOUNTS_MAX = 20000
};

struct mounter {
	struct arena *arena;
	struct bundle *bundle;
	const struct view *view;
	struct guard_plan *guard;
	bool image;	      /* submounts keep their owners, as in podman */
	bool own_sys;	      /* the sandbox has its own network, so it may mount a sysfs */
	const char *layered;  /* the folder that mount_layer has shown, or NULL */
	struct strlist shown; /* where mount_content will be asked to mount */

	/* Filled in as the mounts are made. */
	const struct volume *volume;
	struct strlist *pins; /* for each place: the folders in its mount that must not be renamed */
	const char *empty_file, *empty_folder;
	const char *merged_home; /* where the caches' one overlay is, in the bundle */
	unsigned made;		 /* bundle files so far, for their names */
};

extern const struct volume host_root;

/* The volume's own mount. */
void mount_top(struct mounter *mounter, const struct volume *volume);
/* Every place below the source of the last mount_top, each after those above it. */
void mount_places(struct mounter *mounter);

/* A new, empty folder at PATH. */
void mount_private(struct mounter *mounter, const char *path);
/* A bundle file, read-only at PATH. */
void mount_content(struct mounter *mounter, const char *path, mode_t mode, struct bytes content);
/* The bundle folder LAYER over the folder PATH, read-only. */
void mount_layer(struct mounter *mounter, const char *layer, const char *path);
/* Shows the host's file at PLACE's PATH, read-only, at ASIDE, and at PATH itself a link to that. */
void mount_aside(struct mounter *mounter, const struct place *place, const char *path, const char *aside);
