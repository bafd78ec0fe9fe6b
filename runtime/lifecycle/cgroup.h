/* A container's control groups: v1, hybrid or v2. */
#pragma once

#include <sys/types.h>

#include "spec/oci/config.h"

/* The zero value is no cgroup, and every call accepts it. */
struct cgroup {
	struct strlist dirs; /* absolute, one for each hierarchy; state stores them */
};

/* For `hedgerow run`: a cgroup only if RESOURCES sets a limit. One that cannot be enforced is an error. */
int cgroup_for_limits(struct arena *arena, const struct oci_resources *resources, const char *id,
		      struct cgroup *cgroup, struct err *err);
int cgroup_enter(const struct cgroup *cgroup, pid_t pid, struct err *err);
int cgroup_remove(const struct cgroup *cgroup, struct err *err);
