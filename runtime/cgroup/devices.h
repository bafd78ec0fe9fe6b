/* Which devices a container may use: the v1 controller's lists, or on v2 an eBPF program. */
#pragma once

#include "runtime/cgroup/cgroup.h"

/*
 * Everything starts denied; then come RESOURCES' rules, of which the last that matches decides; and then the
 * specification's standard devices are allowed.
 */
int cgroup_restrict_devices(const struct cgroup *cgroup, const struct oci_resources *resources,
			    struct err *err);
