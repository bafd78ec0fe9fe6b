/* Every mount: the root, the kernel's file systems, the view's places, volumes and generated files. */
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/compile/compile.h"
#include "spec/paths/mounts.h"
#include "spec/request/image_facts.h"

enum {
	UNSEEN_LINES_MAX = 3
};

static void mount_kernel(struct compiler *compiler, struct mounter *mounter)
{
	const struct limits_policy *limits = &compiler->request->policy.limits;
	bool image = compiler->facts->image;
	const struct {
		bool wanted;
		const char *type, *destination, *options;
	} mounts[] = {
		{ true, "proc", "/proc", "nosuid,nodev,noexec" },
		{ true, "tmpfs", "/dev", "nosuid,mode=755,size=65536k" },
		{ true, "devpts", "/dev/pts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620" },
		{ image, "tmpfs", "/dev/shm", "nosuid,nodev,mode=1777" },
		{ true, "mqueue", "/dev/mqueue", "nosuid,nodev,noexec" },
		{ image, "sysfs", "/sys", "ro,nosuid,nodev,noexec" },
		/* Runtimes such as java's size themselves by what they find there. */
		{ image && (limits->memory || limits->cpus > 0), "cgroup", "/sys/fs/cgroup",
		  "ro,nosuid,nodev,noexec" },
	};

	array_each(mount, mounts)
		if (mount->wanted)
			bundle_mount(compiler->arena, &compiler->plan->bundle, mount->type, mount->type,
				     mount->destination, mount->options);
	if (!image)
		mount_private(mounter, "/dev/shm");
}

static void mount_tmpfs(struct mounter *mounter, const struct volume *volume)
{
	const char *options = arena_printf(mounter->arena, "%s,%s,%s,%s", volume->read_only ? "ro" : "",
					   volume->suid ? "" : "nosuid", volume->dev ? "" : "nodev",
					   volume->no_exec ? "noexec" : "");
	struct oci_mount *mount =
		bundle_mount(mounter->arena, mounter->bundle, "tmpfs", "tmpfs", volume->target, options);

	strlist_extend(mounter->arena, &mount->options, &volume->data);
	if (!volume->no_copy && !path_within(volume->target, "/dev"))
		vec_push(mounter->arena, &mount->options, "tmpcopyup");
}

static void mount_volume(struct mounter *mounter, const struct volume *volume)
{
	if (volume->kind == VOLUME_TMPFS) {
		mount_tmpfs(mounter, volume);
	} else {
		mount_top(mounter, volume);
		mount_places(mounter);
	}
}

/* A host that renames a file over a mount point detaches the mount. A layer over /etc is safe from that. */
static bool fits_etc_layer(const struct files_facts *files, const char *path)
{
	const struct place *place = view_lookup(&files->view, path);

	const struct place *holder = place->mounted ? place : place_holder(place);

	return files->etc_overlay && path_within(path, "/etc") && place->access == ACCESS_READ &&
	       path_within("/etc", holder->path) && !holder->idmap;
}

static void layer_etc(struct compiler *compiler, struct mounter *mounter)
{
	const char *layer = NULL;

	vec_each(file, &compiler->plan->shown) {
		if (!fits_etc_layer(compiler->facts->files, file->path))
			continue;
		if (!layer)
			layer = bundle_add(compiler->arena, mounter->bundle, "etc", S_IFDIR | 0755,
					   (struct bytes){ "", 0 });
		bundle_add(compiler->arena, mounter->bundle, file->path + 1, S_IFREG | (file->mode & 0777),
			   file->content);
	}
	if (layer)
		mount_layer(mounter, layer, "/etc");
}

/*
 * To delete any ref, as each rebase and stash does, git makes a lock file beside packed-refs, in a folder
 * that is read-only here. It follows a link first, so the lock can go to private space. The file stays a
 * mount point that git cannot replace; if the host replaces it, the link goes and the new file shows. The
 * link would dangle in a nested sandbox, and other runtimes cannot mount it.
 */
static void make_room_for_ref_lock(const struct files_facts *files, struct mounter *mounter)
{
	static const char aside[] = "/run/hedgerow-git/packed-refs";

	if (!files->packed_refs || mounter->guard->nested || !streq(mounter->bundle->dir, BUNDLE_STAGE))
		return;
	const struct place *place = view_lookup(&files->view, files->packed_refs);

	if (place->access == ACCESS_READ && !effect_denies(place->rule->effect) &&
	    view_lookup(&files->view, aside)->access == ACCESS_PRIVATE)
		mount_aside(mounter, place, files->packed_refs, aside);
}

static void mount_host(struct compiler *compiler, struct mounter *mounter)
{
	const struct files_facts *files = compiler->facts->files;

	vec_each(copy, &files->copies)
		vec_push(compiler->arena, &compiler->plan->shown, { copy->path, 0644, copy->content });
	vec_each(file, &compiler->plan->shown)
		vec_push(compiler->arena, &mounter->shown, file->path);
	mounter->own_sys = !compiler->request->podman.host_network;
	mount_top(mounter, &host_root);
	mount_kernel(compiler, mounter);
	layer_etc(compiler, mounter);
	mount_places(mounter);
	vec_each(file, &compiler->plan->shown)
		if (!fits_etc_layer(files, file->path))
			mount_content(mounter, file->path, file->mode, file->content);
	make_room_for_ref_lock(files, mounter);
	vec_each(volume, &files->volumes)
		mount_volume(mounter, volume);
}

static void show_in_image(struct compiler *compiler, struct mounter *mounter, const char *path,
			  const struct shown_file *file)
{
	if (path && !volume_at(&compiler->request->podman.volumes, path))
		mount_content(mounter, path, file->mode, file->content);
}

/* Without an overlay, the first volume is the root. */
static void mount_image(struct compiler *compiler, struct mounter *mounter)
{
	const struct facts *facts = compiler->facts;
	const struct volumes *volumes = &facts->files->volumes;

	if (facts->image->direct)
		mount_volume(mounter, volumes->items);
	mount_kernel(compiler, mounter);
	vec_each(file, &compiler->plan->defaults)
		show_in_image(compiler, mounter, file->path, file);
	for (size_t at = facts->image->direct; at < volumes->len; at++)
		mount_volume(mounter, &volumes->items[at]);
	vec_each(file, &compiler->plan->shown) {
		show_in_image(compiler, mounter, file->path, file);
		show_in_image(compiler, mounter, image_home_path(compiler->arena, facts, file->path), file);
	}
}

/* A nested sandbox replaces /dev, and may show the shadows of the one around it. */
static const char *shadows_folder(struct compiler *compiler)
{
	const struct files_facts *files = compiler->facts->files;
	const char *path = SHADOWS_FOLDER;

	if (!streq(compiler->plan->bundle.dir, BUNDLE_STAGE) || !files->checkouts.len)
		return NULL;
	while (view_below(&files->view, path).len)
		path = arena_printf(compiler->arena, "%s+", path);
	if (!compiler->facts->image && view_lookup(&files->view, path)->access == ACCESS_PRIVATE)
		return path;
	vec_each(volume, &files->volumes)
		if (streq(volume->target, "/dev"))
			return NULL;
	return "/dev/hedgerow-shadows";
}

int compile_paths(struct compiler *compiler)
{
	const struct files_facts *files = compiler->facts->files;
	struct plan *plan = compiler->plan;
	struct guard_plan *guard = arena_new(compiler->arena, struct guard_plan);
	struct mounter mounter = { compiler->arena, &plan->bundle, &files->view, guard,
				   compiler->facts->image };

	*guard = (struct guard_plan){ .files = files,
				      .shadows = shadows_folder(compiler),
				      .nested = request_may_mount(compiler->request) };
	strlist_extend(compiler->arena, &plan->warnings, &files->warnings);
	for (size_t i = 0; i < files->unseen.len && i < UNSEEN_LINES_MAX; i++)
		vec_push(compiler->arena, &plan->warnings, files->unseen.items[i].value);
	vec_push(compiler->arena, &compiler->config->annotations, { ANNOTATION_CANONICAL_SOURCES, "true" });
	(mounter.image ? mount_image : mount_host)(compiler, &mounter);
	mounter.volume = &host_root;
	if (guard->shadows)
		mount_private(&mounter, guard->shadows);
	plan->guard = guard->paths.len || files->checkouts.len || files->write_denials.len ? guard : NULL;
	if (compiler->config->mounts.len <= VIEW_MOUNTS_MAX)
		return 0;
	err_msg(compiler->err, E2BIG, "the path rules need %zu mounts, and the limit is %d",
		compiler->config->mounts.len, VIEW_MOUNTS_MAX);
	return err_remedy(compiler->err, "name whole folders in place of patterns that match many files");
}
