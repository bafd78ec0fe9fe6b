#include "runtime/changes/snapshot/copy.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/idmap.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/changes/snapshot/scan.h"
#include "spec/paths/guard_plan.h"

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

struct redirect {
	struct arena *arena;
	const struct run *run;
	struct bundle *bundle;
	struct pairlist layers; /* the host's folder, and the layer */
	struct oci_mounts before;
};

static bool is_copied(const struct run *run, const char *path)
{
	vec_each(own, &run->notes.own)
		if (path_within(path, *own))
			return false;
	return path && *path == '/' && run_root_of(run, path);
}

static bool shows_copy(const struct run *run, const struct oci_mount *mount)
{
	return streq(mount->type, "bind") && !strlist_has(&mount->options, "rro") &&
	       !strlist_has(&mount->options, "ro") && is_copied(run, mount->source);
}

/* What an overlay needs of its upper folder's file system, and of the names in its options. */
static bool takes_overlay(const char *folder, const char *layer)
{
	struct statfs about;

	return !strpbrk(folder, ",:\\") && !strpbrk(layer, ",:\\") && statfs(layer, &about) == 0 &&
	       about.f_type != OVERLAYFS_SUPER_MAGIC && about.f_type != NFS_SUPER_MAGIC &&
	       about.f_type != FUSE_SUPER_MAGIC && about.f_type != ECRYPTFS_SUPER_MAGIC;
}

/* The bind carries root's id maps. It stays in sight where there can be no overlay, or no second one. */
static void add_layer(struct redirect *self, const struct oci_mount *around, struct pair *layer)
{
	struct arena *arena = self->arena;
	struct oci_mount bind = *around;
	const char *inner = path_move(arena, layer->key, around->source, around->destination);
	const char *root = self->bundle->config.root.path, *kept = layer->value;

	bind.source = layer->key;
	bind.destination = inner;
	bind.options = strlist_copy(arena, &around->options);
	vec_push(arena, &bind.options, "rro");
	vec_push(arena, &self->bundle->config.mounts, bind);
	layer->value = NULL;
	if (!kept || !takes_overlay(inner, kept)) {
		say("%s is ignored and large, so it is read-only in this review", inner);
		return;
	}
	const char *lower = arena_printf(arena, "%s%s", path_from(arena, self->bundle->dir, root), inner);

	bundle_mount(arena, self->bundle, "overlay", "overlay", inner,
		     arena_printf(arena,
				  "nosuid,nodev,userxattr,lowerdir=%s,upperdir=%s/upper,workdir=%s/work",
				  lower, kept, kept));
}

/* Whether a later mount shows the same FOLDER at the same place, and so would cover its layer. */
static bool is_bound_again(const struct redirect *self, const struct oci_mount *mount, const char *folder)
{
	const char *inner = path_move(self->arena, folder, mount->source, mount->destination);

	while (++mount < self->before.items + self->before.len)
		if (shows_copy(self->run, mount) && path_within(inner, mount->destination))
			return true;
	return false;
}

static int find_layers(struct redirect *self, struct err *err)
{
	const char *folder = path_join(self->arena, self->run->record.folder, "layers");
	struct strlist names = { 0 };

	TRY(dir_list(self->arena, folder, &names, err));
	vec_each(name, &names) {
		const char *layer = path_join(self->arena, folder, *name);
		char *path = arena_alloc(self->arena, PATH_MAX);

		if (readlink(path_join(self->arena, layer, "for"), path, PATH_MAX - 1) < 0)
			return err_set(err, errno, "read %s/for", layer);
		/* Since an earlier run of this review, either may have gone. */
		if (access(path, F_OK) == 0 && access(run_place_of(self->arena, self->run, path), F_OK) == 0)
			vec_push(self->arena, &self->layers, { path, layer });
	}
	return 0;
}

static void release_guard(const struct run *run, struct plan *plan)
{
	struct guard_plan *guard = (struct guard_plan *)plan->guard;
	size_t kept = 0;

	if (!guard)
		return;
	vec_each(watched, &guard->paths)
		if (!run_root_of(run, watched->path))
			guard->paths.items[kept++] = *watched;
	guard->paths.len = kept;
}

int copy_redirect(struct arena *arena, const struct run *run, struct plan *plan, struct err *err)
{
	struct oci_mounts *mounts = &plan->bundle.config.mounts;
	struct redirect self = { arena, run, &plan->bundle, .before = *mounts };

	TRY(find_layers(&self, err));
	*mounts = (struct oci_mounts){ 0 };
	vec_each(mount, &self.before) {
		vec_push(arena, mounts, *mount);
		if (!shows_copy(run, mount))
			continue;
		mounts->items[mounts->len - 1].source = run_place_of(arena, run, mount->source);
		vec_each(layer, &self.layers)
			if (path_within(layer->key, mount->source) &&
			    !is_bound_again(&self, mount, layer->key))
				add_layer(&self, mount, layer);
	}
	release_guard(run, plan);
	return 0;
}
