/* Where in each hierarchy a new cgroup goes. cgroup_choose, for bundles, is here too. */
#pragma once

#include "runtime/cgroup/fs.h"

/*
 * A cgroup whose children can have CONTROLLERS, as near to our own as may be, so that limits on us still
 * hold. NAME is for a systemd scope, should one be needed.
 */
int cgroup_find_parent(struct arena *arena, const struct hierarchy *hierarchy,
		       const struct strlist *controllers, const char *name, const char **parent,
		       struct err *err);

/* Words the failure to get CONTROLLER, with its remedy. */
int cgroup_explain_lack(const char *controller, bool unified, struct err *err);
