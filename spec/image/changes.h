/* Editing an image's config as a document, so that what hedgerow does not know of stays in it. */
#pragma once

#include "spec/doc/doc.h"
#include "spec/image/manifest.h"

/* With no layer. Each string may be NULL, for this machine's. */
struct doc *image_config_new(struct arena *arena, const char *os, const char *architecture,
			     const char *variant);

/* Applies one --change: an instruction of a Dockerfile, then a space or "=" and its value. */
int image_config_change(struct arena *arena, struct doc *config, const char *change, struct err *err);

/* Sets the members of SETTINGS, such as Cmd or User. Env and Labels add to what is there. */
void image_config_merge(struct arena *arena, struct doc *config, const struct doc *settings);

struct new_layer {
	const char *diff_id, *created;
	const char *author, *comment; /* or NULL */
};

void image_config_add_layer(struct arena *arena, struct doc *config, const struct new_layer *layer);

/* LAYERS, which are plain tar files, replace those of CONFIG. */
void image_config_set_layers(struct arena *arena, struct doc *config, const struct blob_refs *layers);
