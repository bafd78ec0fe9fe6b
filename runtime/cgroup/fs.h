/* The cgroup file systems: where they are mounted, where we are in each, and their files. */
#pragma once

#include "base/mountinfo.h"
#include "runtime/cgroup/cgroup.h"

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
