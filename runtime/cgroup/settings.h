/* Limits as the writes that set them. Nothing here touches the kernel. */
#pragma once

#include "runtime/cgroup/fs.h"

struct cgroup_setting {
	const char *controller, *file, *value;
	bool unified;
	bool optional; /* its failure loses nothing */
};

struct cgroup_settings VEC_OF(struct cgroup_setting);

/*
 * In the order to write them, each in the dialect of the hierarchy that has its controller. As in runc, a
 * zero limit is no limit. Device rules are left to cgroup_devices.h.
 */
int cgroup_settings_for(struct arena *arena, const struct oci_resources *resources,
			const struct hierarchies *all, bool machine_has_swap,
			struct cgroup_settings *settings, struct err *err);
