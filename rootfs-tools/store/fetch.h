/* Finding the image that a user means, in the store or in a registry. */
#pragma once

#include "rootfs-tools/store/helper.h"
#include "rootfs-tools/store/store.h"

/* The whole name to pull for TYPED: by the host's registries.conf or, if we are called docker, by its rule.
 */
int fetch_whole_name(struct arena *arena, const char *typed, const char **whole, struct err *err);

struct fetch_rules {
	bool if_missing, if_present; /* when to pull */
	struct helper_job job;	     /* how; with `if_newer`, a failure leaves the stored image in use */
};

/* Gives -ENOENT if the image is absent and cannot or may not be pulled. */
int fetch_image(struct store *store, const char *typed, struct fetch_rules rules, struct image_match *match);
