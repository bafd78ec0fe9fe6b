/* Moves a path to where nothing runs it. Nothing is deleted, as it may be the user's own work. */
#include <sys/random.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/guard/guard_process.h"

enum {
	MOVES_MAX = 100, /* in one run; past this the command is stopped */
};

/* The command cannot guess it, and so cannot take it first. */
static const char *new_name(struct arena *arena, const char *name)
{
	char date[32] = "";
	uint32_t noise = (uint32_t)getpid();
	time_t now = time(NULL);
	struct tm parts;

	strftime(date, sizeof(date), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
	(void)!getrandom(&noise, sizeof(noise), 0);
	return arena_printf(arena, "%s-%08x-%.128s", date, noise, name + (name[0] == '.'));
}

/* Our capabilities do not reach a folder whose group has no id in the sandbox. */
void reopen_way(struct guard *guard, const char *path)
{
	auto_arena struct arena arena = { 0 };
	struct stat about;

	if (streq(path, "/"))
		return;
	reopen_way(guard, path_parent(&arena, path));
	auto_fd int fd = open_no_links(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);

	if (fd >= 0 && view_lookup(&guard->plan->files->view, path)->access == ACCESS_WRITE &&
	    fstat(fd, &about) == 0)
		chmod(fd_path(fd).text, about.st_mode | S_IRWXU);
}

/* A rename within its own folder takes the name away at once, and needs no other place. Returns the folder.
 */
static int disarm(const char *folder, const char *name, const char *aside)
{
	auto_fd int dir = open_no_links(AT_FDCWD, folder, O_PATH | O_DIRECTORY, 0);

	TRY(dir);
	return renameat(dir, name, dir, aside) < 0 ? -errno : fd_take(&dir);
}

static int carry_off(const struct guard *guard, int dir, const char *aside, const char *name)
{
	struct err err;

	TRY(dir_create(AT_FDCWD, guard->quarantine, 0700, &err));
	auto_fd int store = open(guard->quarantine, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (store < 0)
		return -errno;
	if (renameat(dir, aside, store, name) == 0)
		return 0;
	int r = tree_copy(dir, aside, store, name,
			  (struct copy_rules){ .bytes = 64 << 20, .entries = 10000, .levels = 32 });

	if (r < 0)
		tree_remove(store, name, &err);
	return r < 0 ? r : tree_remove(dir, aside, &err);
}

static void stop(struct guard *guard, const char *reason)
{
	if (!guard->ended && !guard->stopping)
		guard_tell(guard, "stopping the command: %s", reason);
	guard->stopping = true;
}

void quarantine(struct guard *guard, const char *path, const char *why)
{
	auto_arena struct arena arena = { 0 };
	const char *folder = path_parent(&arena, path), *name = strrchr(path, '/') + 1;
	const char *stored = new_name(&arena, name),
		   *aside = arena_printf(&arena, "hedgerow-quarantine-%s", stored);
	auto_fd int dir = disarm(folder, name, aside);

	if (dir == -EACCES) {
		reopen_way(guard, folder);
		dir = disarm(folder, name, aside);
	}
	/* Another run in this workspace was quicker; or the way has changed, which brings another check. */
	if (dir == -ENOENT || dir == -ENOTDIR || dir == -ELOOP)
		return;
	if (dir < 0) {
		guard_tell(guard, "%s %s, but cannot be moved away: %s; remove it yourself", path, why,
			   strerror(-dir));
		stop(guard, "a protected path cannot be kept clear");
		return;
	}
	bool carried = carry_off(guard, dir, aside, stored) == 0;
	const struct path_rule *rule = view_lookup(&guard->plan->files->view, path)->rule;
	bool liftable = rule->rank == RANK_BUILT_IN && effect_denies(rule->effect);

	guard_tell(guard, "%s %s; moved to %s/%s%s", path, why, carried ? guard->quarantine : folder,
		   carried ? stored : aside, liftable ? " (to permit it, name it in --allow-write)" : "");
	if (++guard->moved >= MOVES_MAX)
		stop(guard, "it keeps creating protected paths");
}
