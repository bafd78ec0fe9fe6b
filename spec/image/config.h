/* The part of an image's config that hedgerow uses. */
#pragma once

#include "base/file.h"
#include "base/vec.h"

enum {
	IMAGE_JSON_MAX = 4 << 20, /* a config, a manifest or an index */
	IMAGE_LAYERS_MAX = 500	  /* overlayfs stacks no more */
};

/* An absent or empty string is NULL. */
struct image_config {
	const char *os, *architecture, *created;
	const char *user, *workdir;
	struct strlist entrypoint, cmd, env;
	int stop_signal;				  /* or 0 */
	const struct doc *volumes, *healthcheck, *labels; /* as they are written, or NULL */
	struct strlist diff_ids;			  /* hex, the lowest layer first */
};

int image_config_parse(struct arena *arena, struct bytes text, struct image_config *config, struct err *err);

/* This machine's architecture, as images name it. */
const char *image_architecture(void);
