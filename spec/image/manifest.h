/* Finds the images in a docker archive, an OCI layout, or a folder that skopeo wrote. */
#pragma once

#include <stdint.h>

#include "base/file.h"
#include "base/vec.h"

#define OCI_TYPE "application/vnd.oci.image."
#define NOT_AN_IMAGE "payload does not match any of the supported image formats"

enum {
	SAVED_IMAGES_MAX = 1000
};

struct blob_ref {
	const char *path;
	const char *digest; /* hex; NULL if the format gives none */
	uint64_t size;	    /* only when writing */
};

struct blob_refs VEC_OF(struct blob_ref);

struct saved_image {
	struct blob_ref config;
	struct blob_refs layers;  /* the lowest first */
	struct strlist names;	  /* in reference_format's spelling */
	struct blob_ref manifest; /* its path is NULL in a docker archive */
};

struct saved_images VEC_OF(struct saved_image);

/* Reads a file and checks its digest. It words its own errors, and gives -ENOENT for an absent file. */
typedef int document_reader(void *context, struct blob_ref ref, struct bytes *content);

/* Finds at least one. Of an image for several platforms, it gives this machine's. FOLDER is the path of a
 * layout, and NULL for an archive. */
int manifest_list_images(struct arena *arena, document_reader *read, void *context, const char *folder,
			 struct saved_images *images, struct err *err);
