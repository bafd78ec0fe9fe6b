/* What images, prune and inspect say of an image, in podman's words. */
#pragma once

#include "rootfs-tools/store/store.h"
#include "runtime/cli/hedgerow/inspect.h"

struct image_view {
	const struct stored_image *stored;
	const struct doc *config, *labels;
	struct timespec created;
	int64_t containers;
};

struct image_views VEC_OF(struct image_view);

/* The images that pass every filter, newest first. */
int image_views_list(struct store *store, const struct pairlist *filters, struct image_views *views);

/* An item of `images --format json`. */
void image_view_add_summary(struct arena *arena, struct doc *list, const struct image_view *view);
/* Its names, and then those that it has lost. */
struct strlist image_view_history(struct arena *arena, const struct image_view *view);

inspect_describer describe_image;

/* image_filter.c */

/* RFC 3339; anything else gives 0. */
struct timespec image_time(const char *text);
/* PATTERN may leave out the tag, and any folders at the front. */
bool image_name_fits(struct arena *arena, const char *name, const char *pattern);
/* Returns 1, 0 or a negative errno. */
int image_filters_pass(const struct store *store, const struct pairlist *filters,
		       const struct image_view *view);
