/* Gives each volume a source and a target that hold no link, and its protections. */
#include "base/cleanup.h"
#include "base/inroot.h"
#include "runtime/survey/image_files.h"
#include "runtime/survey/volume_guards.h"

static int resolve_source(const struct surveyor *surveyor, struct volume *volume)
{
	auto_free char *path = realpath(volume->source, NULL);
	struct stat about;

	if (!path || stat(path, &about) < 0)
		return err_set(surveyor->err, errno, "use %s", volume->origin);
	if (volume->kind == VOLUME_DEVICE && !S_ISCHR(about.st_mode) && !S_ISBLK(about.st_mode) &&
	    !(S_ISDIR(about.st_mode) && path_within(path, "/dev")))
		return err_msg(surveyor->err, EINVAL, "%s: that is not a device", volume->origin);
	volume->source = arena_strdup(surveyor->arena, path);
	return 0;
}

static void add_implied(const struct surveyor *surveyor, struct volumes *volumes, struct volume volume)
{
	if (volume.target && !volume_at(volumes, volume.target))
		vec_push(surveyor->arena, volumes, volume);
}

static void add_image_volumes(const struct surveyor *surveyor, struct volumes *volumes)
{
	static const char *const scratch[] = { "/run", "/tmp", "/var/tmp" };
	const struct facts *facts = surveyor->facts;

	if (facts->image->direct)
		add_implied(surveyor, volumes,
			    (struct volume){ VOLUME_BIND, "--rootfs", facts->image->layers.items[0], "/",
					     .suid = true });
	vec_each(path, &facts->credential_files) {
		struct volume file = { VOLUME_BIND, *path, *path, *path, .read_only = true };

		add_implied(surveyor, volumes, file);
		file.target = image_home_path(surveyor->arena, facts, *path);
		add_implied(surveyor, volumes, file);
	}
	vec_each(path, &facts->state_dirs)
		add_implied(surveyor, volumes,
			    (struct volume){ VOLUME_BIND, *path, *path, *path, .granted = true });
	array_each(path, scratch)
		if (surveyor->request->podman.read_only)
			add_implied(surveyor, volumes,
				    (struct volume){ VOLUME_TMPFS, "--read-only", NULL, *path });
}

/* The innermost other bind that holds TARGET, or NULL. */
static const struct volume *outer_bind(const struct volumes *volumes, const char *target)
{
	const struct volume *outer = NULL;

	vec_each(volume, volumes)
		if (volume->source && volume->target[1] && !streq(volume->target, target) &&
		    path_within(target, volume->target) &&
		    (!outer || path_within(volume->target, outer->target)))
			outer = volume;
	return outer;
}

/* Links in the image could otherwise send a volume to one place and its protections to another. */
static int resolve_target(const struct surveyor *surveyor, const struct image_files *files,
			  const struct volumes *volumes, const char **target)
{
	const struct volume *outer = outer_bind(volumes, *target);
	struct layer_file file;

	if (outer) {
		const char *rest = text_after(*target, outer->target);

		*target = outer->target;
		TRY(resolve_target(surveyor, files, volumes, target));
		*target = path_join(surveyor->arena, *target, rest + 1);
	} else if (!path_within(*target, "/dev") && !path_within(*target, "/sys")) {
		TRY(image_files_find(surveyor->arena, files, *target, &file, surveyor->err));
		if (target[0][1] && (!file.path[1] || path_within(file.path, "/proc")))
			return err_msg(surveyor->err, EINVAL,
				       "the image's %s leads to %s, where nothing can be mounted", *target,
				       file.path);
		*target = file.path;
	}
	return 0;
}

static int resolve_targets(const struct surveyor *surveyor, struct volumes *volumes)
{
	auto_image_files struct image_files files = { .dir = -1 };
	struct volumes resolved = { 0 };

	TRY(image_files_open(surveyor->arena, surveyor->facts->image, &files, surveyor->err));
	vec_each(volume, volumes) {
		vec_push(surveyor->arena, &resolved, *volume);
		TRY(resolve_target(surveyor, &files, volumes, &resolved.items[resolved.len - 1].target));
	}
	*volumes = resolved;
	return 0;
}

/* A target inside another volume is looked up among host files, which an earlier command may have shaped. */
static int refuse_linked_target(const struct surveyor *surveyor, const struct volumes *volumes,
				const struct volume *volume)
{
	const struct volume *outer = outer_bind(volumes, volume->target);

	if (!outer)
		return 0;
	const char *path =
		path_join(surveyor->arena, outer->source, text_after(volume->target, outer->target) + 1);
	auto_fd int fd = open_no_links(AT_FDCWD, path, O_PATH, 0);

	if (fd != -ELOOP)
		return 0;
	err_msg(surveyor->err, ELOOP, "%s holds protected files, and its target leads through a link",
		volume->origin);
	return err_remedy(surveyor->err, "choose a target with no link in it");
}

static int by_target(const void *a, const void *b)
{
	return strcmp(((const struct volume *)a)->target, ((const struct volume *)b)->target);
}

static int protect_volumes(const struct surveyor *surveyor, const struct volumes *volumes)
{
	struct guarded_list guarded = { 0 };

	vec_each(volume, volumes) {
		struct surveyed_volume *surveyed =
			vec_add(surveyor->arena, &surveyor->facts->volumes->volumes);

		surveyed->volume = *volume;
		if (!surveyor->facts->image || !volume->source || volume->granted)
			continue;
		if (!guarded.len)
			guarded = volume_guards_list(surveyor);
		TRY(volume_guards_apply(surveyor, &guarded, surveyed));
		if (surveyed->protections.len)
			TRY(refuse_linked_target(surveyor, volumes, volume));
	}
	return 0;
}

/* An overlay's lower folder takes no mount below it, so nothing in it could be hidden. */
static int check_lower_folder(const struct surveyor *surveyor)
{
	struct surveyed_volume root = { { VOLUME_BIND, "--rootfs", surveyor->facts->image->layers.items[0],
					  "/", .read_only = true } };
	struct guarded_list guarded = volume_guards_list(surveyor);

	TRY(volume_guards_apply(surveyor, &guarded, &root));
	if (root.protections.len)
		return err_msg(surveyor->err, EPERM, "--rootfs would expose %s",
			       root.protections.items[0].path);
	return 0;
}

int survey_volumes(struct surveyor *surveyor)
{
	struct volumes volumes = { 0 };

	surveyor->facts->volumes = arena_new(surveyor->arena, struct volume_facts);
	vec_each(volume, &surveyor->request->podman.volumes)
		vec_push(surveyor->arena, &volumes, *volume);
	if (surveyor->facts->image)
		add_image_volumes(surveyor, &volumes);
	if (surveyor->facts->image && surveyor->request->podman.rootfs_overlay)
		TRY(check_lower_folder(surveyor));
	if (!volumes.len)
		return 0;
	vec_each(volume, &volumes)
		if (volume->source)
			TRY(resolve_source(surveyor, volume));
	if (surveyor->facts->image)
		TRY(resolve_targets(surveyor, &volumes));
	qsort(volumes.items, volumes.len, sizeof(struct volume), by_target);
	return protect_volumes(surveyor, &volumes);
}
