/* The formats that save writes, and their documents. Layers are always plain tar files. */
#pragma once

#include "spec/image/manifest.h"

struct layout {
	const char *name;
	bool folder, has_manifests;
	const char *blob_path; /* the folder of the files that are named by their digest */
	const char *document_suffix, *layer_suffix;
	/* The other files, from path to text. The last makes the whole a saved image. */
	struct pairlist (*top_files)(struct arena *arena, const struct saved_images *images);
};

/* NAME may be NULL, for docker-archive. */
int layout_find(const char *name, const struct layout **layout, struct err *err);

/* An OCI manifest. Only the digests and the sizes count. */
struct bytes layout_manifest(struct arena *arena, struct blob_ref config, const struct blob_refs *layers);
