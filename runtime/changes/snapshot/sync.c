#include "runtime/changes/snapshot/sync.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/snapshot/tree.h"

enum {
	ONE_BY_ONE_MAX = 32 /* past that many files, it is quicker to sync their whole file system */
};

static int sync_path(const char *path, int (*how)(int fd), struct err *err)
{
	auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 || how(fd) < 0 ? err_set(err, errno, "sync %s", path) : 0;
}

/* A pack that is on the disk has lost its write bit. */
static int list_unsynced(struct arena *arena, const char *packs, const struct tree *tree,
			 struct strlist *paths, struct err *err)
{
	struct strlist all = { 0 };
	uint64_t last = 0;
	struct stat about;

	vec_each(node, tree)
		if (node->is.pack && node->is.pack != last)
			vec_push(arena, &all,
				 arena_printf(arena, "%s/%016" PRIx64, packs, last = node->is.pack));
	strlist_sort(&all);
	vec_each(path, &all) {
		if (path > all.items && streq(path[0], path[-1]))
			continue;
		if (stat(*path, &about) < 0)
			return err_set(err, errno, "look at %s", *path);
		if (about.st_mode & S_IWUSR)
			vec_push(arena, paths, *path);
	}
	return 0;
}

static int sync_packs(struct arena *arena, const char *packs, const struct tree *tree, struct err *err)
{
	struct strlist paths = { 0 };

	TRY(list_unsynced(arena, packs, tree, &paths, err));
	if (!paths.len)
		return 0;
	TRY(sync_path(packs, paths.len > ONE_BY_ONE_MAX ? syncfs : fsync, err));
	for (size_t i = 0; i < paths.len && paths.len <= ONE_BY_ONE_MAX; i++)
		TRY(sync_path(paths.items[i], fsync, err));
	vec_each(path, &paths)
		chmod(*path, 0400);
	return 0;
}

static int sync_tree(const char *folder, const char *name, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int fd = open(path_join(&arena, folder, name), O_RDWR | O_CLOEXEC);
	struct tree tree;

	if (fd < 0)
		return errno == ENOENT ? 0 : err_set(err, errno, "open %s/%s", folder, name);
	if (tree_is_synced(fd))
		return 0;
	TRY(tree_load(&arena, folder, name, &tree, err));
	TRY(sync_packs(&arena, path_absolute(&arena, folder, "../packs"), &tree, err));
	int r = tree_mark_synced(fd);

	return r < 0 ? err_set(err, -r, "sync %s/%s", folder, name) : 0;
}

/* A review's copy is many files. */
int snapshot_sync(const char *folder, struct err *err)
{
	static const char *const trees[] = { "base", "copied", "result" }, *const rest[] = { "run", "notes",
											     ".", ".." };
	auto_arena struct arena arena = { 0 };

	if (access(path_join(&arena, folder, "copied"), F_OK) == 0 || errno != ENOENT)
		TRY(sync_path(folder, syncfs, err));
	array_each(name, rest)
		TRY(sync_path(path_join(&arena, folder, *name), fsync, err));
	array_each(name, trees)
		TRY(sync_tree(folder, *name, err));
	return 0;
}
