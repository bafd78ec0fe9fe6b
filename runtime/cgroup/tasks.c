/* The processes in a cgroup: listing, freezing and signalling them. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "runtime/cgroup/internal.h"

enum {
	FREEZE_WAIT_MS = 10000
};

struct freezer {
	const char *control, *freeze, *thaw;
	const char *report, *frozen;
};

/* v2's comes first, because SIGKILL reaches what it has frozen. */
static const struct freezer freezers[] = {
	{ "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1" },
	{ "freezer.state", "FROZEN", "THAWED", "freezer.state", "FROZEN" },
};

static const struct freezer *find_freezer(const struct cgroup *cgroup, const char **dir)
{
	array_each(freezer, freezers) {
		*dir = cgroup_dir_with(cgroup, freezer->control);
		if (*dir)
			return freezer;
	}
	return NULL;
}

int cgroup_pids(struct arena *arena, const struct cgroup *cgroup, struct pids *pids, struct err *err)
{
	struct strlist tree = { 0 };

	*pids = (struct pids){ 0 };
	if (cgroup->dirs.len)
		TRY(cgroup_tree(arena, cgroup->dirs.items[0], &tree, err));
	vec_each(dir, &tree) {
		struct strlist lines = strlist_split(arena, cgroup_text(arena, *dir, "cgroup.procs"), '\n');
		uint64_t pid;

		/* A process outside our pid namespace shows as 0. */
		vec_each(line, &lines)
			if (parse_uint(*line, INT32_MAX, &pid) && pid)
				vec_push(arena, pids, (pid_t)pid);
	}
	return 0;
}

static bool is_frozen(const struct cgroup *cgroup)
{
	auto_arena struct arena arena = { 0 };
	const char *dir;
	const struct freezer *freezer = find_freezer(cgroup, &dir);

	return freezer && strstr(cgroup_text(&arena, dir, freezer->report), freezer->frozen);
}

int cgroup_freeze(const struct cgroup *cgroup, bool frozen, struct err *err)
{
	const char *dir;
	const struct freezer *freezer = find_freezer(cgroup, &dir);

	if (!freezer) {
		err_msg(err, EOPNOTSUPP, "cannot pause or resume a container that has no cgroup");
		return err_remedy(err, "run it as root, or in a delegated cgroup v2");
	}
	/* v1 catches a process that forked meanwhile only when it is asked again. */
	for (uint64_t deadline = now_ms() + FREEZE_WAIT_MS; now_ms() < deadline; usleep(1000)) {
		TRY(cgroup_write(dir, freezer->control, frozen ? freezer->freeze : freezer->thaw, err));
		if (is_frozen(cgroup) == frozen)
			return 0;
	}
	TRY(cgroup_write(dir, freezer->control, freezer->thaw, err));
	return err_msg(err, ETIMEDOUT, "the cgroup %s did not %s", dir, frozen ? "freeze" : "thaw");
}

/* While they are frozen, no process forks past us and no pid is reused. */
int cgroup_signal(const struct cgroup *cgroup, int signal, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *killer = signal == SIGKILL ? cgroup_dir_with(cgroup, "cgroup.kill") : NULL;
	struct err ignored;
	struct pids pids;

	if (killer && cgroup_write(killer, "cgroup.kill", "1", &ignored) == 0)
		return 0;
	bool thaw = signal == SIGKILL || !is_frozen(cgroup);

	cgroup_freeze(cgroup, true, &ignored);
	int r = cgroup_pids(&arena, cgroup, &pids, err);

	vec_each(pid, &pids)
		if (kill(*pid, signal) < 0 && errno != ESRCH)
			r = err_set(err, errno, "signal process %d", *pid);
	if (thaw)
		cgroup_freeze(cgroup, false, &ignored);
	return r;
}

/* v2's count includes the cgroups below; v1's is in the leaf alone. */
bool cgroup_ran_out_of_memory(const struct cgroup *cgroup)
{
	static const char *const files[] = { "memory.events", CGROUP_LEAF "/memory.oom_control",
					     "memory.oom_control" };
	auto_arena struct arena arena = { 0 };

	array_each(file, files) {
		const char *dir = cgroup_dir_with(cgroup, *file);
		const char *line = dir ? strstr(cgroup_text(&arena, dir, *file), "\noom_kill ") : NULL;

		if (line)
			return !text_after(line, "\noom_kill 0");
	}
	return false;
}
