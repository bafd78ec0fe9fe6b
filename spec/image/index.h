/* The store's list of images, and finding one by what a user typed. */
#pragma once

#include <stdint.h>

#include "base/file.h"
#include "base/vec.h"

enum {
	STORE_VERSION = 1
};

struct stored_image {
	const char *id;	       /* the hex digest of its config */
	struct strlist names;  /* in reference_format's spelling */
	const char *ids;       /* the owners of its files, in id_space_format's spelling */
	struct strlist layers; /* folder names, the top one first */
	const char *created;   /* as its config says; or NULL */
	uint64_t size;	       /* of its layers as plain tar files */
	const char *digest;    /* hex, of its manifest; or NULL */
	struct strlist former; /* the names that it has lost, the oldest first */
};

struct image_index {
	uint32_t version;
	VEC(struct stored_image) images;
};

/* NAME is for messages. */
int image_index_parse(struct arena *arena, const char *name, struct bytes text, struct image_index *index,
		      struct err *err);
struct bytes image_index_format(struct arena *arena, const struct image_index *index);

struct image_match {
	struct stored_image *image;
	const char *name; /* the name that matched; NULL if the id did */
};

/* TYPED is a name, a short name, or an id or its start. Gives -ENOENT if nothing matches. */
int image_index_find(struct arena *arena, const struct image_index *index, const char *typed,
		     struct image_match *match, struct err *err);

/* Adds IMAGE, or renews it. Its names leave the images that had them. */
void image_index_put(struct arena *arena, struct image_index *index, const struct stored_image *image);

/* NAME leaves the image that had it. */
void image_index_tag(struct arena *arena, struct image_index *index, struct stored_image *image,
		     const char *name);
void image_index_untag(struct arena *arena, struct stored_image *image, const char *name);
void image_index_drop(struct image_index *index, struct stored_image *image);
