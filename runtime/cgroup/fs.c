/* The cgroup file systems: where they are mounted, where we are in each, and their files. */
#include <unistd.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/cgroup/internal.h"

enum {
	TEXT_MAX = 64 << 20
};

static bool serves(struct arena *arena, const struct host_mount *mount, const struct hierarchy *wanted)
{
	if (!streq(mount->type, wanted->unified ? "cgroup2" : "cgroup"))
		return false;
	struct strlist options = strlist_split(arena, mount->options, ',');

	return wanted->unified || strlist_has(&options, wanted->controllers.items[0]);
}

/* A later mount may cover an earlier one, so the last wins; but the usual place beats any other. */
static const struct host_mount *find_mount(struct arena *arena, const struct host_mounts *mounts,
					   const struct hierarchy *wanted)
{
	const struct host_mount *best = NULL;

	vec_each(mount, mounts)
		if (serves(arena, mount, wanted) && (!best || path_within(mount->path, "/sys/fs/cgroup")))
			best = mount;
	return best;
}

static const char *folder_of(struct arena *arena, const struct host_mount *mount, const char *path)
{
	if (path[0] != '/' || text_after(path, "/..") || !path_within(path, mount->root))
		return mount->path;
	return path_absolute(arena, "/",
			     arena_printf(arena, "%s/%s", mount->path, path + strlen(mount->root)));
}

/* A line is "ID:CONTROLLERS:PATH". */
struct hierarchies hierarchies_parse(struct arena *arena, const char *cgroups,
				     const struct host_mounts *mounts)
{
	struct strlist lines = strlist_split(arena, cgroups, '\n');
	struct hierarchies all = { 0 };

	vec_each(line, &lines) {
		const char *names = strchr(*line, ':'), *path = names ? strchr(++names, ':') : NULL;

		if (!path)
			continue;
		struct hierarchy hierarchy = {
			.controllers =
				strlist_split(arena, arena_copy(arena, names, (size_t)(path - names)), ','),
		};

		hierarchy.unified = !hierarchy.controllers.len;
		const struct host_mount *mount = find_mount(arena, mounts, &hierarchy);

		if (!mount)
			continue;
		hierarchy.mount = mount->path;
		hierarchy.own = folder_of(arena, mount, path + 1);
		vec_push(arena, &all, hierarchy);
	}
	return all;
}

int hierarchies_read(struct arena *arena, struct hierarchies *all, struct err *err)
{
	struct host_mounts mounts;

	TRY(mountinfo_read(arena, &mounts, err));
	struct hierarchies listed =
		hierarchies_parse(arena, cgroup_text(arena, "/proc/self", "cgroup"), &mounts);

	/* mountinfo also lists mounts that others cover. */
	*all = (struct hierarchies){ 0 };
	vec_each(hierarchy, &listed)
		if (cgroup_has_file(hierarchy->mount, "cgroup.procs"))
			vec_push(arena, all, *hierarchy);
	return 0;
}

const struct hierarchy *hierarchy_of(const struct hierarchies *all, const char *controller)
{
	const struct hierarchy *unified = NULL;

	vec_each(hierarchy, all) {
		if (controller && strlist_has(&hierarchy->controllers, controller))
			return hierarchy;
		if (hierarchy->unified)
			unified = hierarchy;
	}
	return unified;
}

const char *cgroup_text(struct arena *arena, const char *dir, const char *file)
{
	struct bytes text;
	struct err unused;

	return file_read(arena, AT_FDCWD, path_join(arena, dir, file), TEXT_MAX, &text, &unused) < 0
		       ? ""
		       : text.data;
}

int cgroup_write(const char *dir, const char *file, const char *text, struct err *err)
{
	auto_arena struct arena arena = { 0 };

	return file_poke(AT_FDCWD, path_join(&arena, dir, file), text, err);
}

bool cgroup_has_file(const char *dir, const char *file)
{
	auto_arena struct arena arena = { 0 };

	return access(path_join(&arena, dir, file), F_OK) == 0;
}

const char *cgroup_dir_with(const struct cgroup *cgroup, const char *file)
{
	vec_each(dir, &cgroup->dirs)
		if (cgroup_has_file(*dir, file))
			return *dir;
	return NULL;
}

int cgroup_tree(struct arena *arena, const char *dir, struct strlist *dirs, struct err *err)
{
	struct strlist children = { 0 };
	int r;

	dir_each(entry, AT_FDCWD, dir, 0, r)
		if (entry.type == DT_DIR)
			vec_push(arena, &children, path_join(arena, dir, entry.name));
	if (r < 0)
		return r == -ENOENT ? 0 : err_set(err, -r, "list the cgroup %s", dir);
	vec_push(arena, dirs, dir);
	vec_each(child, &children)
		TRY(cgroup_tree(arena, *child, dirs, err));
	return 0;
}

/* A new v1 cpuset has no processors and no memory, and refuses every process until it is given some. */
static int inherit_cpuset(struct arena *arena, const char *dir, struct err *err)
{
	static const char *const files[] = { "cpuset.cpus", "cpuset.mems" };
	const char *parent = path_parent(arena, dir);

	if (!cgroup_has_file(dir, "cpuset.effective_cpus") ||
	    !cgroup_has_file(parent, "cpuset.effective_cpus"))
		return 0;
	TRY(inherit_cpuset(arena, parent, err));
	array_each(file, files)
		if (streq(cgroup_text(arena, dir, *file), "\n"))
			TRY(cgroup_write(dir, *file, cgroup_text(arena, parent, *file), err));
	return 0;
}

int cgroup_make(const char *dir, struct err *err)
{
	auto_arena struct arena arena = { 0 };

	TRY(dir_create(AT_FDCWD, dir, 0755, err));
	return inherit_cpuset(&arena, dir, err);
}

bool cgroup_offers(const char *dir, const char *controller)
{
	auto_arena struct arena arena = { 0 };
	struct strlist offered = strlist_split(&arena, cgroup_text(&arena, dir, "cgroup.controllers"), ' ');

	return strlist_has(&offered, controller);
}

/* Asking the kernel is not safe: it would accept "+cpu", and turn the subtree to threaded mode. */
bool cgroup_can_branch(const char *dir)
{
	auto_arena struct arena arena = { 0 };

	return !cgroup_has_file(dir, "cgroup.type") || !*cgroup_text(&arena, dir, "cgroup.procs");
}

bool cgroup_obtain(const char *dir, const char *controller)
{
	auto_arena struct arena arena = { 0 };
	const char *parent = path_parent(&arena, dir);
	struct err unused;

	if (cgroup_offers(dir, controller))
		return true;
	return cgroup_has_file(parent, "cgroup.controllers") && cgroup_can_branch(parent) &&
	       cgroup_obtain(parent, controller) &&
	       cgroup_write(parent, "cgroup.subtree_control", arena_printf(&arena, "+%s", controller),
			    &unused) == 0;
}
