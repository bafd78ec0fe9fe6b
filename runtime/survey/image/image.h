/* Looking at the files of the image that is about to run, without following a link out of it. */
#pragma once

#include "rootfs-tools/store/layers.h"
#include "spec/paths/volume.h"
#include "spec/request/image_facts.h"

struct image_files {
	struct layers layers;
	int dir;
	const struct id_space *ids;
};

int image_files_open(struct arena *arena, const struct image_facts *image, struct image_files *files,
		     struct err *err);
void image_files_close(struct image_files *files);
#define auto_image_files __attribute__((cleanup(image_files_close)))

int image_files_find(struct arena *arena, const struct image_files *files, const char *path,
		     struct layer_file *file, struct err *err);

/* Follows the image's links in each target, which could otherwise part a volume from the mounts in it. */
int image_resolve_targets(struct arena *arena, const struct facts *facts, struct volumes *volumes,
			  struct err *err);

/* The text of a regular file, or "" if there is none. */
int image_files_read(struct arena *arena, const struct image_files *files, const char *path,
		     const char **text, struct err *err);
