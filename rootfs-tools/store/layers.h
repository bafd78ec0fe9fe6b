/* Looks a path up in a stack of layer folders as overlayfs would, without mounting them. */
#pragma once

#include <sys/stat.h>

#include "base/file.h"
#include "base/vec.h"

#define OPAQUE_XATTR "user.overlay.opaque"

/* `path` is relative to `dir` and holds no link. */
struct layer {
	int dir;
	const char *path;
};

/* The top one first. */
struct layers VEC_OF(struct layer);

struct layer_file {
	const char *path;	   /* absolute in the image, with no link in it; set even if it is absent */
	const struct layer *layer; /* the one that shows it; NULL if it is absent */
	struct stat about;
};

/* Links stay inside the image. Returns 0, for an absent file too, or a negative errno. */
int layers_find(struct arena *arena, const struct layers *layers, const char *path, bool follow_last,
		struct layer_file *file);

/* Opens a regular file or a folder that was found, for reading. */
int layer_file_open(const struct layer_file *file);

/* Returns 1, 0 or a negative errno. */
int layer_folder_is_opaque(int dir, const char *path);
