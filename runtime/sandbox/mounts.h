/* Mounts under the new root. Every target is found through the in-root open. */
#pragma once

#include "runtime/sandbox/child.h"
#include "runtime/sandbox/mount_options.h"

/* Whether the config's first mount is the root itself. */
bool mounts_start_with_root(const struct oci_config *config);

/* A detached tree for one of the config's binds: a descriptor or a negative errno. */
int mount_bind_tree(struct child *child, const struct oci_mount *mount, const struct mount_options *options);

/* Mounts a new file system on the descriptor TARGET. */
int mount_new(struct child *child, const struct oci_mount *mount, const struct mount_options *options,
	      int target);

/* Attaches TREE at DESTINATION, which is created to match if it is absent. */
int mount_place(struct child *child, int tree, const char *destination);

/* A mount of type "cgroup": the process's own part of each hierarchy. */
int mount_cgroups(struct child *child, const struct oci_mount *mount, const struct mount_options *options);
