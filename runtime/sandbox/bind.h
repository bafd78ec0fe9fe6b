/* Makes the detached tree of a bind mount, with every flag in place before anything can see it. */
#pragma once

#include "runtime/sandbox/mount_options.h"
#include "spec/oci/bundle.h"

/* Each returns a descriptor or a negative errno. */

/* In the sandbox, whose working directory is the bundle. */
int bind_clone(const struct oci_config *config, const char *source, const struct mount_options *options,
	       struct err *err);

/* In the launcher, for an id-mapped mount or a source that the ids of the sandbox PID cannot reach. */
int bind_clone_for(const struct bundle *bundle, const struct oci_mount *mount, pid_t pid, struct err *err);
