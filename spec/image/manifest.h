/* Finds the images in a docker archive, an OCI layout, or a folder that skopeo wrote. */
#pragma once

#include "base/file.h"
#include "base/vec.h"

enum {
	SAVED_IMAGES_MAX = 1000
};

struct blob_ref {
	const char *path;
	const char *digest; /* hex; NULL if the format gives none */
};

struct saved_image {
	struct blob_ref config;
	VEC(struct blob_ref) layers; /* the lowest first */
	struct strlist names;	     /* in reference_format's spelling */
};

struct saved_images VEC_OF(struct saved_image);

/* Reads a file and checks its digest. It words its own errors, and gives -ENOENT for an absent file. */
typedef int document_reader(void *context, struct blob_ref ref, struct bytes *content);

/* Finds at least one. Of an image for several platforms, it gives this machine's. */
int manifest_list_images(struct arena *arena, document_reader *read, void *context,
			 struct saved_images *images, struct err *err);
