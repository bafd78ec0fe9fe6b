/* On a machine that systemd runs, cgroups are its own unless it delegates them. We ask through busctl. */
#include <sys/xattr.h>
#include <unistd.h>

#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "base/user.h"
#include "runtime/cgroup/internal.h"

enum {
	JOB_WAIT_MS = 30000
};

static const char *manager_flag(void)
{
	return user_is_real_root() ? "--system" : "--user";
}

/* Only the system's manager marks the cgroups that it delegates, and older ones only for root to see. */
static bool unit_delegates(const char *unit)
{
	auto_arena struct arena arena = { 0 };
	const char *const show[] = { "systemctl", manager_flag(), "show", "--property=Delegate",
				     "--",	  unit,		  NULL };
	struct bytes output;
	struct err ignored;

	return (text_ends_with(unit, ".service") || text_ends_with(unit, ".scope")) &&
	       process_capture(&arena, show, &output, &ignored) == 0 && streq(output.data, "Delegate=yes\n");
}

bool systemd_manages(const char *dir)
{
	return access("/run/systemd/system", F_OK) == 0 && getxattr(dir, "user.delegate", NULL, 0) < 0 &&
	       !unit_delegates(strrchr(dir, '/') + 1);
}

static int call_manager(struct arena *arena, const char *const *argv, struct err *err)
{
	struct bytes output;
	int status = process_capture(arena, argv, &output, err);

	if (status > 0)
		return err_msg(err, EIO, "%s", text_trim(arena_strdup(arena, output.data)));
	return status;
}

static int request_scope(struct arena *arena, const char *slice, const char *unit, struct err *err)
{
	/* clang-format off */
	const char *const call[] = {
		"busctl", manager_flag(), "call", "--",
		"org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager",
		"StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", slice ? "4" : "3",
		"PIDs", "au", "1", arena_printf(arena, "%d", getpid()),
		"Delegate", "b", "true",
		"CollectMode", "s", "inactive-or-failed",
		NULL,
	};
	/* clang-format on */
	struct strlist argv = { 0 };

	strlist_add_all(arena, &argv, call);
	if (slice)
		strlist_add_all(arena, &argv, (const char *[]){ "Slice", "s", slice, NULL });
	vec_push(arena, &argv, "0");
	return call_manager(arena, argv.items, err);
}

/* The call only queues a job. systemd moves us in the tracking hierarchy first, and in v1's after that. */
static bool has_moved(const char *unit)
{
	auto_arena struct arena arena = { 0 };

	return strstr(cgroup_text(&arena, "/proc/self", "cgroup"), arena_printf(&arena, "/%s\n", unit));
}

/* The manager has one thread, so once it answers, it has finished the job that it was in. */
static int await_manager(struct arena *arena, struct err *err)
{
	const char *const ping[] = { "busctl", manager_flag(),
				     "call",   "org.freedesktop.systemd1",
				     "/",      "org.freedesktop.DBus.Peer",
				     "Ping",   NULL };
	struct bytes output;

	TRY(process_capture(arena, ping, &output, err));
	return 0;
}

int systemd_enter_scope(struct arena *arena, const char *slice, const char *name, struct err *err)
{
	const char *unit = arena_printf(arena, "%s.scope", name);

	if (request_scope(arena, slice, unit, err) < 0)
		return err_prefix(err, "systemd did not create %s", unit);
	for (uint64_t deadline = now_ms() + JOB_WAIT_MS; !has_moved(unit); usleep(1000))
		if (now_ms() > deadline)
			return err_msg(err, ETIMEDOUT, "systemd did not move us into %s", unit);
	return await_manager(arena, err);
}

static const char *weight_property(const struct cgroup_setting *setting)
{
	static const struct pair weights[] = { { "cpu.weight", "CPUWeight" },
					       { "cpu.shares", "CPUShares" },
					       { "io.weight", "IOWeight" },
					       { "blkio.bfq.weight", "BlockIOWeight" } };

	array_each(weight, weights)
		if (streq(weight->key, setting->file) && !strchr(setting->value, ' '))
			return weight->value;
	return NULL;
}

int systemd_weigh_scope(struct arena *arena, const struct cgroup *cgroup,
			const struct cgroup_settings *settings, struct err *err)
{
	if (!cgroup->dirs.len || !text_ends_with(cgroup->dirs.items[0], SCOPE_CHILD))
		return 0;
	const char *unit = strrchr(path_parent(arena, cgroup->dirs.items[0]), '/') + 1;

	vec_each(setting, settings) {
		const char *property = weight_property(setting);
		const char *assignment = arena_printf(arena, "%s=%s", property ?: "", setting->value);
		const char *const call[] = { "systemctl", manager_flag(), "set-property", "--runtime",
					     "--",	  unit,		  assignment,	  NULL };

		if (property && call_manager(arena, call, err) < 0)
			return err_prefix(err, "systemd did not set %s on %s", assignment, unit);
	}
	return 0;
}
