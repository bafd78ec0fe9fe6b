/* The mounts that put a review's copy in the place of the host's folders. */
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/snapshot/copy.h"
#include "spec/paths/guard_plan.h"

struct redirect {
	struct arena *arena;
	const struct run *run;
	struct bundle *bundle;
	struct pairlist layers; /* the host's folder, and the layer */
	struct oci_mounts before;
};

static bool is_read_only(const struct oci_mount *mount)
{
	return strlist_has(&mount->options, "rro") || strlist_has(&mount->options, "ro");
}

static bool is_below_layer(const struct redirect *self, const char *path)
{
	vec_each(layer, &self->layers)
		if (path_within(path, layer->key) && !streq(path, layer->key))
			return true;
	return false;
}

static bool shows_copy(const struct redirect *self, const struct oci_mount *mount)
{
	if (!streq(mount->type, "bind") || *mount->source != '/' || !run_root_of(self->run, mount->source))
		return false;
	vec_each(own, &self->run->notes.own)
		if (path_within(mount->source, *own))
			return false;
	return !is_read_only(mount) || !is_below_layer(self, mount->source);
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
	if (is_read_only(around))
		return;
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
		if (shows_copy(self, mount) && path_within(inner, mount->destination))
			return true;
	return false;
}

/* Returns 1 or 0. */
static int is_plain_folder(const char *path, struct err *err)
{
	auto_fd int fd = open_no_links(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);

	if (fd >= 0 || fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP || fd == -EACCES)
		return fd >= 0;
	return err_set(err, -fd, "open %s", path);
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
		/* An earlier run of this review may have put a link there, which the overlay would follow on
		 * the host. */
		int r = is_plain_folder(path, err);

		TRY(r = r > 0 ? is_plain_folder(run_place_of(self->arena, self->run, path), err) : r);
		if (r)
			vec_push(self->arena, &self->layers, { path, layer });
	}
	return 0;
}

/* Only in a layer does the sandbox still see the host's files, and what is hidden there must stay so. */
static void release_guard(const struct redirect *self, struct plan *plan)
{
	struct guard_plan *guard = (struct guard_plan *)plan->guard;
	size_t kept = 0;

	if (!guard)
		return;
	vec_each(watched, &guard->paths) {
		bool copied = run_root_of(self->run, watched->path);

		watched->writable &= !copied;
		if (!copied || (watched->hidden && is_below_layer(self, watched->path)))
			guard->paths.items[kept++] = *watched;
	}
	guard->paths.len = kept;
}

/* A root with no mount of its own would be written to through the folder around it. */
static int check_roots(const struct redirect *self, struct err *err)
{
	vec_each(mount, &self->before) {
		if (!streq(mount->type, "bind") || is_read_only(mount) || *mount->source != '/')
			continue;
		vec_each(root, &self->run->notes.roots) {
			if (!path_within(*root, mount->source) || streq(*root, mount->source))
				continue;
			err_msg(err, EPERM, "a review of %s cannot be kept apart from the writable %s", *root,
				mount->source);
			return err_remedy(err, "grant only the other folders in it that the command needs");
		}
	}
	return 0;
}

int copy_redirect(struct arena *arena, const struct run *run, struct plan *plan, struct err *err)
{
	struct oci_mounts *mounts = &plan->bundle.config.mounts;
	struct redirect self = { arena, run, &plan->bundle, .before = *mounts };

	TRY(check_roots(&self, err));
	TRY(find_layers(&self, err));
	*mounts = (struct oci_mounts){ 0 };
	vec_each(mount, &self.before) {
		vec_push(arena, mounts, *mount);
		if (!shows_copy(&self, mount))
			continue;
		mounts->items[mounts->len - 1].source = run_place_of(arena, run, mount->source);
		vec_each(layer, &self.layers)
			if (path_within(layer->key, mount->source) &&
			    !is_bound_again(&self, mount, layer->key))
				add_layer(&self, mount, layer);
	}
	release_guard(&self, plan);
	return 0;
}
