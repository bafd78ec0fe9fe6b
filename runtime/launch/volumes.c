/* A container's named and anonymous volumes: finding or making them, and their first files. */
#include "runtime/state/volumes.h"

#include <inttypes.h>
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/inroot.h"
#include "rootfs-tools/store/owner.h"
#include "runtime/hostfs/resolve.h"
#include "runtime/launch/plan.h"
#include "runtime/survey/image/image.h"
#include "spec/doc/doc.h"

enum {
	IMAGE_VOLUMES_MAX = 256
};

static int add_images(const struct planner *planner, struct podman_options *options)
{
	const char *how = options->image_volume ?: "bind";
	struct arena *arena = planner->arena;
	const struct doc *wanted = streq(how, "ignore") ? NULL : planner->facts.image->config.volumes;
	int count = 0;

	doc_each(entry, wanted) {
		const char *target = path_absolute(arena, "/", entry->key ?: "");

		if (++count > IMAGE_VOLUMES_MAX || !target[1] || path_is_kernels(target)) {
			err_msg(planner->err, EINVAL,
				"the image asks for more than %d volumes, or for one on /, /dev or /proc",
				IMAGE_VOLUMES_MAX);
			return err_remedy(planner->err, "add --image-volume=ignore");
		}
		if (!volume_at(&options->volumes, target))
			vec_push(arena, &options->volumes,
				 { streq(how, "bind") ? VOLUME_BIND : VOLUME_TMPFS, "the image's Volumes",
				   NULL, target, .managed = streq(how, "bind") });
	}
	return 0;
}

/* An anonymous one is named for its container and its place in the list, so a later start finds it again. */
static int find_source(const struct planner *planner, struct volume *volume, size_t place)
{
	const char *id = planner->facts.container_id;
	struct arena *arena = planner->arena;
	struct stored_volume stored = { volume->name ?: arena_printf(arena, "%.60s%04zx", id ?: "", place),
					.owner = volume->name ? NULL : id };

	if (!planner->facts.image) {
		err_msg(planner->err, EINVAL, "%s: a named or anonymous volume needs an image",
			volume->origin);
		return err_remedy(planner->err, "name a host folder, as in -v ./data:/data, or use --tmpfs");
	}
	if (!id && !volume->name) {
		*volume = (struct volume){ VOLUME_TMPFS, volume->origin, NULL, volume->target,
					   volume->read_only };
		return 0;
	}
	TRY(id ? volumes_create(arena, &stored, id, planner->err)
	       : volumes_find(arena, stored.name, &stored, planner->err));
	volume->name = stored.name;
	volume->source = stored.data;
	return 0;
}

int plan_find_volumes(struct planner *planner)
{
	const struct volumes *given = &planner->request->podman.volumes;
	const struct image_facts *image = planner->facts.image;

	if (!given->len && !(image && image->config.volumes))
		return 0;
	struct request *request = arena_new(planner->facts.secret_arena, struct request);
	struct volumes *volumes = &request->podman.volumes;

	*request = *planner->request;
	*volumes = (struct volumes){ 0 };
	vec_each(volume, given)
		vec_push(planner->arena, volumes, *volume);
	if (image)
		TRY(add_images(planner, &request->podman));
	vec_each(volume, volumes)
		if (volume->managed)
			TRY(find_source(planner, volume, (size_t)(volume - volumes->items)));
	planner->request = request;
	return 0;
}

struct filling {
	const struct planner *planner;
	const struct volume *volume;
	struct image_files files;
	int draft;
};

static int copy_folder(const struct filling *filling, const struct layer_file *folder, int to, int depth);

static int copy_entry(const struct filling *filling, const struct layer_file *file, int to, int depth)
{
	const char *name = strrchr(file->path, '/') + 1;
	const struct timespec times[] = { file->about.st_atim, file->about.st_mtim };
	auto_arena struct arena arena = { 0 };

	if (S_ISDIR(file->about.st_mode)) {
		auto_fd int made = mkdirat(to, name, 0700) < 0
					   ? -errno
					   : open_no_links(to, name, O_RDONLY | O_DIRECTORY, 0);

		return made < 0 ? made : copy_folder(filling, file, made, depth + 1);
	}
	auto_fd int from = open_no_links(
		file->layer->dir,
		arena_printf(&arena, "%s%s", file->layer->path, path_parent(&arena, file->path)), O_PATH, 0);

	TRY(from);
	TRY(tree_copy(from, name, to, name, COPY_WHOLE));
	return utimensat(to, name, times, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT ? -errno : 0;
}

/* Each name that any layer has there; the look-up then says which of them show. */
static int list_names(struct arena *arena, const struct layers *layers, const char *path,
		      struct strlist *names)
{
	vec_each(layer, layers) {
		auto_fd int fd = open_no_links(layer->dir, arena_printf(arena, "%s%s", layer->path, path),
					       O_PATH | O_DIRECTORY, 0);
		int r;

		if (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP)
			continue;
		TRY(fd);
		dir_each(entry, fd, ".", 0, r)
			vec_push(arena, names, arena_strdup(arena, entry.name));
		TRY(r);
	}
	strlist_sort(names);
	return 0;
}

static int copy_folder(const struct filling *filling, const struct layer_file *folder, int to, int depth)
{
	const struct stat *about = &folder->about;
	auto_arena struct arena arena = { 0 };
	struct strlist names = { 0 };
	struct layer_file file;

	TRY(depth > COPY_WHOLE.levels ? -ENAMETOOLONG
				      : list_names(&arena, &filling->files.layers, folder->path, &names));
	vec_each(name, &names) {
		if (name > names.items && streq(name[0], name[-1]))
			continue;
		TRY(layers_find(&arena, &filling->files.layers, path_join(&arena, folder->path, *name), false,
				&file));
		if (file.layer)
			TRY(copy_entry(filling, &file, to, depth));
	}
	if (fchown(to, about->st_uid, about->st_gid) < 0 || fchmod(to, about->st_mode & 07777) < 0)
		return -errno;
	return futimens(to, (const struct timespec[]){ about->st_atim, about->st_mtim }) < 0 ? -errno : 0;
}

/* As in podman, a volume on a path that the image lacks is the container's user's. */
static int give_to_user(const struct planner *planner, int folder)
{
	const struct facts *facts = &planner->facts;
	const struct oci_user *user = &facts->image->account.user;
	bool kept = planner->request->podman.keep_id && facts->uid;

	if (id_space_size(&facts->image->ids) == 1)
		return 0;
	return fchown(folder, kept ? id_shift(user->uid, facts->uid) : user->uid,
		      kept ? id_shift(user->gid, facts->gid) : user->gid) < 0
		       ? -errno
		       : 0;
}

static int fill_draft(void *context, int channel, struct err *err)
{
	const struct filling *filling = context;
	struct layer_file folder;
	int r = layers_find(filling->planner->arena, &filling->files.layers, filling->volume->target, true,
			    &folder);

	(void)channel;
	if (r == 0 && folder.layer && S_ISDIR(folder.about.st_mode) && !filling->volume->no_copy &&
	    folder.path[1])
		r = copy_folder(filling, &folder, filling->draft, 0);
	else if (r == 0)
		r = fchmod(filling->draft, 0755) < 0 ? -errno
						     : give_to_user(filling->planner, filling->draft);
	return r < 0 ? err_set(err, -r, "copy the image's %s to volume %s", filling->volume->target,
			       filling->volume->name)
		     : 0;
}

/* The copy takes the place of the empty folder, so that a kill leaves no half of it. */
static int fill(const struct planner *planner, const struct volume *volume, int folder)
{
	auto_image_files struct image_files files = { .dir = -1 };
	struct err *err = planner->err;
	struct worker worker;

	TRY(image_files_open(planner->arena, planner->facts.image, &files, err));
	TRY(owner_remove_tree(folder, "draft", err));
	auto_fd int draft = plan_make_private(planner, folder, "draft", true) < 0
				    ? -errno
				    : open_no_links(folder, "draft", O_RDONLY | O_DIRECTORY, 0);
	struct work work = { "the copy",
			     files.ids,
			     fill_draft,
			     &(struct filling){ planner, volume, files, draft },
			     (int[]){ files.dir, draft },
			     2 };

	if (draft < 0)
		return err_set(err, -draft, "fill volume %s", volume->name);
	TRY(worker_start(&worker, &work, err));
	TRY(worker_finish(&worker, err));
	return renameat(folder, "draft", folder, "_data") < 0
		       ? err_set(err, errno, "fill volume %s", volume->name)
		       : 0;
}

int plan_fill_volumes(const struct planner *planner)
{
	vec_each(volume, &planner->request->podman.volumes) {
		if (!volume->managed || !planner->facts.container_id)
			continue;
		auto_fd int folder =
			open(path_parent(planner->arena, volume->source), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (folder < 0 || TEMP_FAILURE_RETRY(flock(folder, LOCK_EX)) < 0)
			return err_set(planner->err, errno, "lock volume %s", volume->name);
		if (faccessat(folder, "unused", F_OK, 0) < 0)
			continue;
		if (folder_is_empty(volume->source))
			TRY(fill(planner, volume, folder));
		if (unlinkat(folder, "unused", 0) < 0)
			return err_set(planner->err, errno, "use volume %s", volume->name);
	}
	return 0;
}
