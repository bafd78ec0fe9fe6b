/* Putting a process in a cgroup. */
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "runtime/cgroup/internal.h"

static const char *home_in(struct arena *arena, const char *dir)
{
	return cgroup_has_file(dir, CGROUP_LEAF) ? path_join(arena, dir, CGROUP_LEAF) : dir;
}

/* Filters often refuse clone3, and a v2 cgroup may refuse the child; cgroup_enter then has the word. */
static pid_t clone_into(struct arena *arena, const char *unified, unsigned long flags)
{
	auto_fd int dir = unified ? open(home_in(arena, unified), O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	struct clone_args args = { .flags = flags | CLONE_INTO_CGROUP,
				   .exit_signal = SIGCHLD,
				   .cgroup = (uint64_t)dir };
	long pid = dir < 0 ? -1 : syscall(SYS_clone3, &args, sizeof(args));

	return pid >= 0 ? (pid_t)pid : child_clone(flags);
}

/* On v1, a thread that moves only itself needs no grace period. */
pid_t cgroup_clone(const struct cgroup *cgroup, unsigned long flags)
{
	auto_arena struct arena arena = { 0 };
	struct err ignored;
	int moved[2];
	char end;

	if (pipe2(moved, O_CLOEXEC) < 0)
		return -1;
	pid_t pid = clone_into(&arena, cgroup_dir_with(cgroup, "cgroup.controllers"), flags);

	if (pid == 0)
		vec_each(dir, &cgroup->dirs)
			cgroup_write(home_in(&arena, *dir), "tasks", "0", &ignored);
	fd_close(&moved[1]);
	if (pid > 0 && cgroup_dir_with(cgroup, "tasks"))
		TEMP_FAILURE_RETRY(read(moved[0], &end, 1));
	fd_close(&moved[0]);
	return pid;
}

static bool holds(struct arena *arena, const char *dir, pid_t pid)
{
	struct strlist members = strlist_split(arena, cgroup_text(arena, dir, "cgroup.procs"), '\n');

	return strlist_has(&members, arena_printf(arena, "%d", pid));
}

int cgroup_enter(const struct cgroup *cgroup, pid_t pid, struct err *err)
{
	auto_arena struct arena arena = { 0 };

	vec_each(dir, &cgroup->dirs) {
		const char *home = home_in(&arena, *dir);

		if (!holds(&arena, home, pid) &&
		    cgroup_write(home, "cgroup.procs", arena_printf(&arena, "%d", pid), err) < 0)
			return err_set(err, err->code, "enter the cgroup %s", home);
	}
	return 0;
}

int cgroup_beside(struct arena *arena, const struct cgroup *cgroup, pid_t first, struct cgroup *found,
		  struct err *err)
{
	*found = (struct cgroup){ 0 };
	strlist_extend(arena, &found->dirs, &cgroup->dirs);
	vec_each(dir, &found->dirs) {
		struct strlist tree = { 0 };

		if (strlist_split(arena, cgroup_text(arena, *dir, "cgroup.subtree_control"), ' ').len)
			TRY(cgroup_tree(arena, *dir, &tree, err));
		vec_each(below, &tree)
			if (holds(arena, *below, first))
				*dir = *below;
	}
	return 0;
}
