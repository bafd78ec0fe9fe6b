/* Where in each hierarchy a new cgroup goes. cgroup_choose, for bundles, is here too. */
#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/cgroup/internal.h"

int cgroup_explain_lack(const char *controller, bool unified, struct err *err)
{
	err_msg(err, EPERM, "cannot enforce the %s limit: no cgroup with that controller is open to us",
		controller);
	if (user_is_real_root())
		return err_remedy(
			err, "enable the controller and mount /sys/fs/cgroup writable, or drop the limit");
	if (!unified)
		return err_remedy(err, "on cgroup v1 only root has one: run as root, boot with cgroup v2, or "
				       "drop the limit");
	return err_remedy(err, "use a systemd login whose user@.service has Delegate=%s, or drop the limit",
			  controller);
}

static bool writable(const char *dir)
{
	return faccessat(AT_FDCWD, dir, W_OK, AT_EACCESS) == 0;
}

static const char *first_lacking(const char *dir, const struct strlist *controllers)
{
	vec_each(controller, controllers)
		if (!streq(*controller, "cgroup") && !cgroup_offers(dir, *controller))
			return *controller;
	return NULL;
}

static bool delegated(const char *dir, const struct strlist *controllers)
{
	return writable(dir) && !first_lacking(dir, controllers) && !systemd_manages(dir);
}

static bool alone_in(struct arena *arena, const char *dir)
{
	return streq(cgroup_text(arena, dir, "cgroup.procs"), arena_printf(arena, "%d\n", getpid()));
}

/* On v2 a cgroup has processes or hands out controllers, never both. */
static int step_aside(struct arena *arena, const char *dir, struct err *err)
{
	const char *leaf = path_join(arena, dir, "hedgerow-launcher");

	TRY(cgroup_make(leaf, err));
	return cgroup_write(leaf, "cgroup.procs", "0", err);
}

/* Returns, in SCOPE, the hierarchy in which systemd tracks processes. */
static int enter_scope(struct arena *arena, const char *slice, const char *name, struct hierarchy *scope,
		       struct err *err)
{
	struct hierarchies all;

	TRY(systemd_enter_scope(arena, slice, name, err));
	TRY(hierarchies_read(arena, &all, err));
	const struct hierarchy *tracking = hierarchy_of(&all, "name=systemd");

	if (!tracking || !text_ends_with(tracking->own, ".scope"))
		return err_msg(err, ENOENT, "the cgroup of %s.scope is not under /sys/fs/cgroup", name);
	*scope = *tracking;
	return scope->unified ? step_aside(arena, scope->own, err) : 0;
}

static int find_parent_v2(struct arena *arena, const struct hierarchy *hierarchy,
			  const struct strlist *controllers, const char *name, const char **parent,
			  struct err *err)
{
	struct hierarchy scope;

	*parent = hierarchy->own;
	if (cgroup_can_branch(*parent) && delegated(*parent, controllers))
		return 0;
	if (alone_in(arena, *parent) && delegated(*parent, controllers))
		return step_aside(arena, *parent, err);
	*parent = path_parent(arena, hierarchy->own);
	if (!streq(hierarchy->own, hierarchy->mount) && cgroup_can_branch(*parent) &&
	    delegated(*parent, controllers))
		return 0;
	if (access("/run/systemd/system", F_OK) < 0) {
		const char *lacking = first_lacking(hierarchy->own, controllers);

		return cgroup_explain_lack(lacking ? lacking : controllers->items[0], true, err);
	}
	if (enter_scope(arena, NULL, name, &scope, err) < 0) {
		err_prefix(err, "cannot enforce the %s limit", controllers->items[0]);
		return err_remedy(err, "use a systemd login with a user bus, or a unit with Delegate=yes, or "
				       "drop the limit");
	}
	*parent = scope.own;
	return 0;
}

int cgroup_find_parent(struct arena *arena, const struct hierarchy *hierarchy,
		       const struct strlist *controllers, const char *name, const char **parent,
		       struct err *err)
{
	if (hierarchy->unified)
		return find_parent_v2(arena, hierarchy, controllers, name, parent, err);
	*parent = hierarchy->own;
	return writable(*parent) ? 0 : cgroup_explain_lack(controllers->items[0], false, err);
}

/* Turns "slice:prefix:name" into a new scope, and gives the absolute cgroupsPath of a cgroup inside it. */
static int path_in_scope(struct arena *arena, const char *given, const char *id, const char **path,
			 struct err *err)
{
	char *rest = given ? arena_strdup(arena, given) : arena_printf(arena, ":hedgerow:%s", id);
	const char *slice = strsep(&rest, ":"), *prefix = strsep(&rest, ":");
	struct hierarchy scope;

	if (!rest || !*rest || strchr(rest, ':'))
		return err_msg(err, EINVAL,
			       "with --systemd-cgroup, cgroupsPath must be 'slice:prefix:name', not '%s'",
			       given);
	TRY(enter_scope(arena, *slice ? slice : NULL,
			*prefix ? arena_printf(arena, "%s-%s", prefix, rest) : rest, &scope, err));
	*path = path_join(arena, scope.own + strlen(scope.mount), "container");
	return 0;
}

/* A relative path starts at our own cgroup; on v2, where that holds processes, at its parent. */
static const char *folder_for(struct arena *arena, const struct hierarchy *hierarchy, const char *path)
{
	const char *base = path[0] == '/' ? hierarchy->mount : hierarchy->own;

	if (hierarchy->unified && !streq(base, hierarchy->mount))
		base = path_parent(arena, base);
	return path_absolute(arena, base, path_absolute(arena, "/", path) + 1);
}

/* To move a process, v2 wants the right to write where its old and new cgroups meet. */
static bool within_reach(struct arena *arena, const struct hierarchy *hierarchy, const char *dir)
{
	while (access(dir, F_OK) < 0 && !streq(dir, hierarchy->mount))
		dir = path_parent(arena, dir);
	if (!writable(dir))
		return false;
	while (hierarchy->unified && !path_within(hierarchy->own, dir))
		dir = path_parent(arena, dir);
	return writable(path_join(arena, dir, "cgroup.procs"));
}

/* Deleting a container may kill whatever its cgroup holds. */
static int check_unused(struct arena *arena, const char *dir, struct err *err)
{
	struct strlist tree = { 0 };

	TRY(cgroup_tree(arena, dir, &tree, err));
	vec_each(member, &tree)
		if (*cgroup_text(arena, *member, "cgroup.procs")) {
			err_msg(err, EBUSY, "the cgroup %s is in use", dir);
			return err_remedy(err, "give each container a cgroupsPath of its own");
		}
	return 0;
}

int cgroup_choose(struct arena *arena, const struct oci_linux *os, const char *id, bool systemd,
		  struct cgroup *cgroup, struct err *err)
{
	const char *path = os->cgroups_path;
	struct hierarchies all;

	*cgroup = (struct cgroup){ 0 };
	/* Rootless podman passes the flag, and no path, where users have no cgroups. */
	if (systemd && (path || user_is_real_root()))
		TRY(path_in_scope(arena, path, id, &path, err));
	if (!path)
		path = arena_printf(arena, "hedgerow-oci-%.200s-%d", id, getpid());
	TRY(hierarchies_read(arena, &all, err));
	vec_each(hierarchy, &all) {
		const char *dir = folder_for(arena, hierarchy, path);

		if (!within_reach(arena, hierarchy, dir))
			continue;
		TRY(check_unused(arena, dir, err));
		vec_push(arena, &cgroup->dirs, dir);
	}
	return 0;
}
