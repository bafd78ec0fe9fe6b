/* The upper layers that keep what a project's commands write to the host's caches. */
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/fd.h"
#include "base/idmap.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/resolve.h"
#include "runtime/launch/plan.h"
#include "spec/paths/facts.h"

#define SPENT "spent"

enum {
	LAYER_SETS_MAX = 4096
};

int plan_make_private(const struct planner *planner, int dir, const char *name, bool folder)
{
	bool made = (folder ? mkdirat(dir, name, 0700) : mknodat(dir, name, S_IFREG | 0600, 0)) == 0;
	struct stat about;

	if (!made && errno != EEXIST)
		return -errno;
	if (!planner->facts.real_root)
		return made;
	/* A launcher that was killed just after it made a folder has left it to root. */
	if (!made &&
	    (fstatat(dir, name, &about, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(about.st_mode) || about.st_uid))
		return 0;
	return fchownat(dir, name, UNOWNED_ID_FIRST, UNOWNED_ID_FIRST, AT_SYMLINK_NOFOLLOW) < 0 ? -errno
												: made;
}

static int make_folder(const struct planner *planner, const char *path)
{
	int r = plan_make_private(planner, AT_FDCWD, path, true);

	return r < 0 ? err_set(planner->err, -r, "create %s", path) : 0;
}

/* Two overlays must not share an upper folder, so runs side by side each lock a set of their own. */
static int claim_set(struct planner *planner)
{
	struct files_facts *files = planner->facts.files;
	const char *layers = path_join(planner->arena, files->project, "layers");

	for (int number = 0; number < LAYER_SETS_MAX; number++) {
		const char *path = arena_printf(planner->arena, "%s/%d", layers, number);
		auto_fd int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd < 0) {
			TRY(make_folder(planner, layers));
			TRY(make_folder(planner, path));
			fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		}
		if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
			files->layers = path;
			planner->held[1] = fd_take(&fd);
			return 0;
		}
		if (errno != EWOULDBLOCK)
			break;
	}
	return err_set(planner->err, errno, "lock a folder in %s", layers);
}

/*
 * The overlay would cover what the project put at PATH before the host had that cache. Forged attributes do
 * no harm in an upper layer, since "userxattr" turns redirects off.
 */
static bool adopt(const struct planner *planner, int home, const char *path, int upper, const char *name)
{
	auto_fd int dir =
		home < 0 ? -1
			 : open_no_links(home, path_parent(planner->arena, path), O_PATH | O_DIRECTORY, 0);
	auto_fd int own = dir < 0 ? -1 : open_no_links(dir, name, O_PATH | O_DIRECTORY, 0);

	return own >= 0 && !folder_is_empty(fd_path(own).text) && renameat(dir, name, upper, name) == 0;
}

/* PATH starts with "./". Variables can put one cache inside another, where a command may have left a link. */
static int open_upper(const struct planner *planner, int home, const char *path)
{
	const char *in_set = arena_printf(planner->arena, "upper%s", path + 1), *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : "upper";
	int fd = open_no_links(planner->held[1], in_set, O_PATH | O_DIRECTORY, 0);

	if (fd != -ENOENT)
		return fd;
	auto_fd int dir = slash ? open_upper(planner, -1, path_parent(planner->arena, path))
				: open_no_links(planner->held[1], ".", O_PATH, 0);

	TRY(dir);
	if (!adopt(planner, home, path, dir, name))
		TRY(plan_make_private(planner, dir, name, true));
	TRY(fd = open_no_links(dir, name, O_PATH | O_DIRECTORY, 0));
	/* pip renames a folder that holds only the package that it replaces, and a mount point refuses that.
	 */
	if (streq(path, "./.local/bin"))
		plan_make_private(planner, fd, ".keep", false);
	return fd;
}

static int prepare_upper(const struct planner *planner, int home, const char *path)
{
	auto_fd int fd =
		open_upper(planner, home,
			   arena_printf(planner->arena, ".%s", path + strlen(planner->facts.files->home)));

	if (fd >= 0)
		return 0;
	err_set(planner->err, -fd, "open the project's changes to %s", path);
	return err_remedy(planner->err, "drop them with 'hedgerow home --reset'");
}

/*
 * The kernel refuses a volatile overlay whose work folder still has the last one's mark. Removing folders may
 * wait for the disk, so that is left for plan_tidy_layers.
 */
static int prepare_work(const struct planner *planner, const char *path)
{
	const char *work = layer_work_folder(planner->arena, planner->facts.files, path);

	TRY(make_folder(planner, work));
	const char *last = path_join(planner->arena, work, "work");

	return rename(last, path_join(planner->arena, work, SPENT)) == 0
		       ? 0
		       : tree_remove(AT_FDCWD, last, planner->err);
}

void plan_tidy_layers(const struct facts *facts)
{
	auto_arena struct arena arena = { 0 };
	int r;

	if (facts->files && facts->files->layers)
		dir_each(entry, AT_FDCWD, facts->files->layers, 0, r)
			if (text_after(entry.name, "work"))
				tree_remove(entry.folder, path_join(&arena, entry.name, SPENT),
					    &(struct err){ 0 });
}

int plan_prepare_layers(struct planner *planner, int home)
{
	const struct files_facts *files = planner->facts.files;

	vec_each(place, &files->view) {
		if (!place->mounted || place->rule->effect != EFFECT_KEPT ||
		    !streq(place->rule->path, place->path))
			continue;
		if (!files->layers)
			TRY(claim_set(planner));
		TRY(prepare_upper(planner, home, place->path));
		if (!files->one_overlay)
			TRY(prepare_work(planner, place->path));
	}
	return files->layers && files->one_overlay ? prepare_work(planner, files->home) : 0;
}
