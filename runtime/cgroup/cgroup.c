/* Making, limiting and removing a cgroup. */
#include "runtime/cgroup/cgroup.h"

#include <inttypes.h>
#include <sys/file.h>
#include <sys/sysinfo.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/cgroup/internal.h"
#include "spec/oci/shapes.h"

#define RUN_PREFIX "hedgerow-run-"

enum {
	REMOVE_WAIT_MS = 5000,
	CLAIM_TRIES = 100,
};

static int plan_settings(struct arena *arena, const struct oci_resources *resources, struct hierarchies *all,
			 struct cgroup_settings *settings, struct err *err)
{
	struct sysinfo machine;

	TRY(hierarchies_read(arena, all, err));
	return cgroup_settings_for(arena, resources, all, sysinfo(&machine) < 0 || machine.totalswap,
				   settings, err);
}

static int apply_one(const struct cgroup *cgroup, const struct cgroup_setting *setting, struct err *err)
{
	const char *unified = setting->unified ? cgroup_dir_with(cgroup, "cgroup.controllers") : NULL;
	bool offered = unified && cgroup_obtain(unified, setting->controller);
	const char *dir = cgroup_dir_with(cgroup, setting->file);

	if (dir && cgroup_write(dir, setting->file, setting->value, err) < 0)
		return err_set(err, err->code, "set %s to '%s'", setting->file, setting->value);
	if (dir)
		return 0;
	if (!offered && (setting->unified || !cgroup_dir_with(cgroup, "tasks")))
		return cgroup_explain_lack(setting->controller, setting->unified, err);
	err_msg(err, EOPNOTSUPP, "cannot enforce a %s limit: the cgroup has no %s", setting->controller,
		setting->file);
	return err_remedy(err, "drop the limit, or use a kernel that has it");
}

static int apply(const struct cgroup *cgroup, const struct cgroup_settings *settings, struct err *err)
{
	struct err ignored;

	vec_each(setting, settings)
		if (apply_one(cgroup, setting, setting->optional ? &ignored : err) < 0 && !setting->optional)
			return err_negative(err->code);
	return 0;
}

static uint64_t read_number(struct arena *arena, const struct cgroup *cgroup, const char *file)
{
	const char *dir = cgroup_dir_with(cgroup, file);

	return dir ? strtoull(cgroup_text(arena, dir, file), NULL, 10) : 0;
}

int cgroup_update(const struct cgroup *cgroup, const struct oci_resources *resources, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct oci_resources wanted = *resources;
	struct cgroup_settings settings;
	struct hierarchies all;

	if (record_is_empty(oci_resources_shape, resources))
		return 0;
	/* v2 takes a period only together with a quota. */
	if (wanted.cpu.period.value && !wanted.cpu.quota.value)
		wanted.cpu.quota.value = (int64_t)read_number(&arena, cgroup, "cpu.max");
	/* v1 refuses such a limit by itself; v2 would kill to meet it. */
	if (wanted.memory.check_before_update && wanted.memory.limit.value > 0 &&
	    read_number(&arena, cgroup, "memory.current") > (uint64_t)wanted.memory.limit.value)
		return err_msg(err, EBUSY,
			       "the container uses more than the new memory limit of %" PRId64 " bytes",
			       wanted.memory.limit.value);
	TRY(plan_settings(&arena, &wanted, &all, &settings, err));
	TRY(systemd_weigh_scope(&arena, cgroup, &settings, err));
	return apply(cgroup, &settings, err);
}

int cgroup_create(const struct cgroup *cgroup, const struct oci_resources *resources, struct err *err)
{
	/* Engines read their statistics from these, limit or no limit. */
	static const char *const counted[] = { "cpu", "memory", "io", "pids" };
	struct oci_resources limits = *resources;

	vec_each(dir, &cgroup->dirs)
		TRY(cgroup_make(*dir, err));
	if (cgroup->dirs.len == 1)
		array_each(controller, counted)
			cgroup_obtain(cgroup->dirs.items[0], *controller);
	limits.devices.len = 0;
	TRY(cgroup_update(cgroup, &limits, err));
	return cgroup_restrict_devices(cgroup, resources, err);
}

static int remove_tree(const char *dir, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist tree = { 0 };

	if (rmdir(dir) == 0 || errno == ENOENT)
		return 0;
	TRY(cgroup_tree(&arena, dir, &tree, err));
	for (size_t i = tree.len; i-- > 0;)
		if (rmdir(tree.items[i]) < 0 && errno != ENOENT)
			return err_set(err, errno, "remove the cgroup %s", tree.items[i]);
	return 0;
}

/* A launcher holds a lock on its cgroup for as long as it lives. */
static int open_locked(const char *dir)
{
	auto_fd int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 || faccessat(fd, "cgroup.procs", F_OK, 0) < 0)
		return -1;
	return fd_take(&fd);
}

/* A plain run stores nothing, so the next one clears away what a killed launcher left. */
static int sweep(struct arena *arena, const char *parent, struct err *err)
{
	struct strlist names = { 0 };
	struct err ignored;

	TRY(dir_list(arena, parent, &names, err));
	vec_each(name, &names) {
		const char *dir = path_join(arena, parent, *name);
		auto_fd int lock = text_after(*name, RUN_PREFIX) ? open_locked(dir) : -1;

		if (lock >= 0)
			remove_tree(dir, &ignored);
	}
	return 0;
}

/* Another launcher's sweep may take the folder before we lock it. The lock's descriptor stays open. */
static int claim(const char *dir, struct err *err)
{
	for (int tries = 0; tries < CLAIM_TRIES; tries++, usleep(1000)) {
		TRY(cgroup_make(dir, err));
		if (open_locked(dir) >= 0)
			return 0;
	}
	return err_set(err, errno, "lock the cgroup %s", dir);
}

static int claim_in(struct arena *arena, const struct hierarchy *hierarchy, const struct hierarchies *all,
		    const struct cgroup_settings *settings, const char *id, struct cgroup *cgroup,
		    struct err *err)
{
	const char *name = arena_printf(arena, "%s-%" PRIx64, id, now_ms() << 22 | (uint64_t)getpid()),
		   *parent;
	struct strlist controllers = { 0 };

	vec_each(setting, settings)
		if (hierarchy_of(all, setting->controller) == hierarchy)
			vec_push(arena, &controllers, setting->controller);
	if (!controllers.len)
		return 0;
	TRY(cgroup_find_parent(arena, hierarchy, &controllers, arena_printf(arena, "hedgerow-%s", name),
			       &parent, err));
	TRY(sweep(arena, parent, err));
	const char *dir = arena_printf(arena, "%s/" RUN_PREFIX "%s", parent, name);

	TRY(claim(dir, err));
	vec_push(arena, &cgroup->dirs, dir);
	return 0;
}

/*
 * The command runs as the user who owns these files, and a nested sandbox can mount its own cgroup. So it
 * lives one level down, with a copy of the limits for programs that size themselves by them.
 */
static int add_leaf(struct arena *arena, const struct cgroup *cgroup, const struct cgroup_settings *settings,
		    struct err *err)
{
	struct cgroup leaf = { 0 };

	vec_each(dir, &cgroup->dirs) {
		vec_push(arena, &leaf.dirs, path_join(arena, *dir, CGROUP_LEAF));
		TRY(cgroup_make(leaf.dirs.items[leaf.dirs.len - 1], err));
	}
	return apply(&leaf, settings, err);
}

static int set_up_limits(struct arena *arena, const struct oci_resources *resources, const char *id,
			 struct cgroup *cgroup, struct err *err)
{
	struct cgroup_settings settings;
	struct hierarchies all;

	TRY(plan_settings(arena, resources, &all, &settings, err));
	vec_each(hierarchy, &all)
		TRY(claim_in(arena, hierarchy, &all, &settings, id, cgroup, err));
	TRY(apply(cgroup, &settings, err));
	return add_leaf(arena, cgroup, &settings, err);
}

int cgroup_for_limits(struct arena *arena, const struct oci_resources *resources, const char *id,
		      struct cgroup *cgroup, struct err *err)
{
	struct oci_resources limits = *resources;
	struct err ignored;

	*cgroup = (struct cgroup){ 0 };
	limits.devices.len = 0;
	if (record_is_empty(oci_resources_shape, &limits))
		return 0;
	int r = set_up_limits(arena, &limits, arena_printf(arena, "%.12s", id ? id : "plain"), cgroup, err);

	if (r < 0) {
		cgroup_remove(cgroup, &ignored);
		*cgroup = (struct cgroup){ 0 };
	}
	return r;
}

int cgroup_remove(const struct cgroup *cgroup, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	uint64_t deadline = cgroup->dirs.len ? now_ms() + REMOVE_WAIT_MS : 0;
	int result = 0, r;

	vec_each(dir, &cgroup->dirs) {
		while ((r = remove_tree(*dir, err)) == -EBUSY && now_ms() < deadline)
			usleep(1000);
		result = r < 0 ? r : result;
		/* systemd clears a scope only from the v1 hierarchies that it knows. */
		if (text_ends_with(*dir, SCOPE_CHILD))
			rmdir(path_parent(&arena, *dir));
	}
	return result;
}
