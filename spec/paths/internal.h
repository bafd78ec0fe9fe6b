/* What the parts of the mounter share. */
#pragma once

#include "spec/paths/mounts.h"

/* mounts.c. Paths are the host's, and apply to the current volume. */
const char *mount_inner(const struct mounter *m, const char *path);
enum path_access mount_access(const struct mounter *m, const struct place *place);
struct oci_mount *mount_add(struct mounter *m, const char *type, const char *source, const char *path,
			    const char *options);
void mount_add_option(struct mounter *m, struct oci_mount *mount, const char *option);
const char *mount_add_folder(struct mounter *m, const char *stem, mode_t mode);
struct oci_mount *mount_bind_host(struct mounter *m, const char *path, bool writable, bool idmap);

/* overlays.c. */
void mount_scratch(struct mounter *m, const struct place *place);

/* watches.c. */
bool place_is_shadow(const struct mounter *m, const struct place *place);
bool place_needs_watch(const struct mounter *m, const struct place *place);
void place_watch(struct mounter *m, const struct place *place);
void place_watch_content(struct mounter *m, const char *path, struct bytes content);
