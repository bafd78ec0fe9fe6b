#include "runtime/changes/snapshot/copy.h"

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/idmap.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/user.h"
#include "runtime/changes/snapshot/scan.h"

#define SMALL_FOLDER ((struct copy_rules){ true, 8 << 20, 128, 16 })

/* Each folder in layers/ has "upper", "work", and a link "for" to the host's folder. */
static int make_layer(struct arena *arena, const struct run *run, const struct node *node, struct err *err)
{
	const char *layer = arena_printf(arena, "%s/layers/%td", run->record.folder, node - run->base.items);
	const char *names[] = { "upper", "work" };

	TRY(dir_create(AT_FDCWD, layer, 0700, err));
	array_each(name, names) {
		const char *path = path_join(arena, layer, *name);

		if (mkdir(path, 0700) < 0 || chmod(path, node->is.mode & 0777) < 0 ||
		    (user_is_real_root() && chown(path, UNOWNED_ID_FIRST, UNOWNED_ID_FIRST) < 0))
			return err_set(err, errno, "create %s", path);
	}
	/* The sandbox that root starts must reach these under an id that owns nothing else. */
	for (unsigned up = 0; up < 5 && user_is_real_root(); up++, layer = path_parent(arena, layer))
		if (chmod(layer, 0711) < 0)
			return err_set(err, errno, "open the way through %s", layer);
	layer = arena_printf(arena, "%s/layers/%td/for", run->record.folder, node - run->base.items);
	return symlink(node->path, layer) < 0 ? err_set(err, errno, "create %s", layer) : 0;
}

/* A small one is copied, so that it can be removed and renamed like any folder. */
static int copy_ignored(struct arena *arena, struct packs *store, const struct run *run,
			const struct node *node, struct err *err)
{
	const char *file = run_place_of(arena, run, node->path);
	auto_fd int from = open_no_links(AT_FDCWD, node->path, O_PATH | O_DIRECTORY, 0);
	auto_fd int to = open(file, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (from == -ENOENT || (from >= 0 && to >= 0 && tree_copy_content(from, to, SMALL_FOLDER) == 0))
		return 0;
	TRY(tree_remove(AT_FDCWD, file, err));
	int r = packs_make(store, node, AT_FDCWD, file);

	return r < 0 ? err_set(err, -r, "create %s", file) : make_layer(arena, run, node, err);
}

/* Build tools go by the times. Fills in COPY's stamp. */
static int copy_node(struct packs *store, const char *file, struct node *copy)
{
	struct timespec time = { copy->is.modified_ns / 1000000000, copy->is.modified_ns % 1000000000 };
	struct stamp was = copy->is;
	struct stat about;

	TRY(packs_make(store, copy, AT_FDCWD, file));
	utimensat(AT_FDCWD, file, (struct timespec[]){ time, time }, AT_SYMLINK_NOFOLLOW);
	if (lstat(file, &about) < 0)
		return -errno;
	copy->is = stamp_of(&about);
	copy->is.pack = was.pack;
	copy->is.offset = was.offset;
	return 0;
}

int copy_make(struct arena *arena, struct packs *store, const struct run *run, struct err *err)
{
	struct progress progress = { "making the review's copy" };
	struct tree copied = { arena_alloc(arena, (run->base.len + 1) * sizeof(struct node)) };
	struct timespec now;

	vec_each(node, &run->base)
		progress.total += node->is.size;
	TRY(dir_create(AT_FDCWD, path_join(arena, run->record.folder, "copy"), 0700, err));
	vec_each(node, &run->base) {
		if (node->is.flags & NODE_UNREAD && !node_is_folder(node))
			continue;
		copied.items[copied.len] = *node;
		int r = copy_node(store, run_place_of(arena, run, node->path), &copied.items[copied.len++]);

		if (r < 0)
			return err_set(err, -r, "copy %s to %s", node->path, run->record.folder);
		if (node->is.flags & NODE_IGNORED)
			TRY(copy_ignored(arena, store, run, node, err));
		progress_step(&progress, node->is.size);
	}
	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	tree_mark_fresh(&copied, now);
	return tree_save(run->record.folder, "copied", &copied, err);
}

/* A layer is named by its folder's place in the base. */
int copy_list_written(struct arena *arena, const struct run *run, struct strlist *paths, struct err *err)
{
	struct stat about;

	if (stat(path_join(arena, run->record.folder, "copied"), &about) < 0)
		return err_set(err, errno, "look at %s/copied", run->record.folder);
	vec_each(node, &run->base) {
		if (!(node->is.flags & NODE_IGNORED) || !node_is_folder(tree_find(&run->result, node->path)))
			continue;
		auto_arena struct arena draft = { 0 };
		struct strlist upper = { 0 };
		struct tree small = { 0 };

		TRY(dir_list(&draft,
			     arena_printf(&draft, "%s/layers/%td/upper", run->record.folder,
					  node - run->base.items),
			     &upper, err));
		TRY(scan_folder(&draft, run_place_of(&draft, run, node->path), node->path, &small, err));
		bool written = upper.len;

		vec_each(each, &small)
			written |= each->is.changed_ns > stamp_of(&about).modified_ns;
		if (written)
			vec_push(arena, paths, node->path);
	}
	return 0;
}
