/* Between the files of this folder. */
#pragma once

#include "base/mountinfo.h"
#include "runtime/cgroup/cgroup.h"

/* fs.c */

/* If a cgroup has a child of this name, its processes go there. */
#define CGROUP_LEAF "hedgerow-command"

struct hierarchy {
	bool unified;		    /* v2 */
	struct strlist controllers; /* on v1 */
	const char *mount;
	const char *own; /* the folder of our own cgroup; `mount` if that is out of view */
};

struct hierarchies VEC_OF(struct hierarchy);

/* CGROUPS is the text of /proc/self/cgroup. Hierarchies with no mount are left out. */
struct hierarchies hierarchies_parse(struct arena *arena, const char *cgroups,
				     const struct host_mounts *mounts);
int hierarchies_read(struct arena *arena, struct hierarchies *all, struct err *err);
/* The v1 hierarchy with CONTROLLER, or else the unified one, or NULL. CONTROLLER may be NULL. */
const struct hierarchy *hierarchy_of(const struct hierarchies *all, const char *controller);

/* The content of DIR/FILE, or "" if it cannot be read. */
const char *cgroup_text(struct arena *arena, const char *dir, const char *file);
int cgroup_write(const char *dir, const char *file, const char *text, struct err *err);
bool cgroup_has_file(const char *dir, const char *file);
/* The first of CGROUP's folders that holds FILE, or NULL. */
const char *cgroup_dir_with(const struct cgroup *cgroup, const char *file);

/* DIR and the folders below it, each after its parent. Empty if DIR is gone. */
int cgroup_tree(struct arena *arena, const char *dir, struct strlist *dirs, struct err *err);
/* Creates DIR and its missing parents, each able to take a process. */
int cgroup_make(const char *dir, struct err *err);

/* These are for v2. */
bool cgroup_offers(const char *dir, const char *controller);
/* Whether DIR may hand controllers to its children: only the root and cgroups without processes may. */
bool cgroup_can_branch(const char *dir);
/* Has DIR's ancestors hand CONTROLLER down to it, as far as they may. Returns whether DIR now has it. */
bool cgroup_obtain(const char *dir, const char *controller);

/* place.c */

/*
 * A cgroup whose children can have CONTROLLERS, as near to our own as may be, so that limits on us still
 * hold. NAME is for a systemd scope, should one be needed.
 */
int cgroup_find_parent(struct arena *arena, const struct hierarchy *hierarchy,
		       const struct strlist *controllers, const char *name, const char **parent,
		       struct err *err);

/* Words the failure to get CONTROLLER, with its remedy. */
int cgroup_explain_lack(const char *controller, bool unified, struct err *err);

/* settings.c */

struct cgroup_setting {
	const char *controller, *file, *value;
	bool unified;
	bool optional; /* its failure loses nothing */
};

struct cgroup_settings VEC_OF(struct cgroup_setting);

/*
 * In the order to write them, each in the dialect of the hierarchy that has its controller. As in runc, a
 * zero limit is no limit. Device rules are left to cgroup_restrict_devices.
 */
int cgroup_settings_for(struct arena *arena, const struct oci_resources *resources,
			const struct hierarchies *all, bool machine_has_swap,
			struct cgroup_settings *settings, struct err *err);

/* weights.c */

/* v1's weights on the scale of v2, 1 to 10000, as runc converts them. */
uint64_t cpu_weight_v2(uint64_t shares);
uint64_t io_weight_v2(uint64_t weight);

/* devices.c */

/*
 * Everything starts denied; then come RESOURCES' rules, of which the last that matches decides; and then the
 * specification's standard devices are allowed.
 */
int cgroup_restrict_devices(const struct cgroup *cgroup, const struct oci_resources *resources,
			    struct err *err);

/* systemd.c */

/* A container's cgroup, below its scope. */
#define SCOPE_CHILD ".scope/container"

/*
 * A weight counts only among siblings, and a cgroup in a scope of its own has none. This gives the weights
 * among SETTINGS to CGROUP's scope, if it has one.
 */
int systemd_weigh_scope(struct arena *arena, const struct cgroup *cgroup,
			const struct cgroup_settings *settings, struct err *err);

/* Whether systemd may undo what others do in the v2 cgroup DIR. */
bool systemd_manages(const char *dir);

/*
 * Moves the calling process into a new delegated scope called NAME.scope, of the system's manager for root
 * and otherwise of the user's. SLICE may be NULL. The scope and all below it go away with their last process.
 */
int systemd_enter_scope(struct arena *arena, const char *slice, const char *name, struct err *err);
