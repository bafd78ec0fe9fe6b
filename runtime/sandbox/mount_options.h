/* A mount's option words as the kernel takes them. Pure. */
#pragma once

#include "spec/oci/config.h"

struct mount_options {
	bool bind, recursive, copy_up, idmap, idmap_recursive, source_nofollow, target_nofollow;
	bool optional;	/* "x-existing" */
	bool in_bundle; /* "x-in-bundle": the destination is a folder of the bundle, which the pivot leaves
			   behind */
	unsigned long flags;	   /* MS_*, for mount(2) */
	unsigned long cleared;	   /* MS_* that a word such as "exec" turned off */
	unsigned long propagation; /* MS_PRIVATE and its kin, maybe with MS_REC; or 0 */
	const char *data;	   /* the words that belong to the file system */
};

struct mount_options mount_options_parse(struct arena *arena, const struct oci_mount *mount);

/* The MS_* value of "rslave" and its kin, or 0. */
unsigned long mount_propagation(const char *word);

/* MS_* flags as MOUNT_ATTR_*, without the access-time mode, which is not a set of bits. */
uint64_t mount_attributes(unsigned long flags);
