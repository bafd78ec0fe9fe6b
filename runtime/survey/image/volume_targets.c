#include "runtime/survey/image/volume_targets.h"

#include "base/cleanup.h"
#include "base/inroot.h"
#include "runtime/survey/image/files.h"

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

/* What is mounted on these has links of its own, which the image's layers do not show. */
static const char *const kernel_folders[] = { "/dev", "/proc", "/sys" };

static bool in_kernel_folder(const char *path)
{
	array_each(folder, kernel_folders)
		if (path_within(path, *folder))
			return true;
	return false;
}

static int check_kernel_folders(const struct surveyor *surveyor, const struct image_files *files)
{
	struct layer_file file;

	array_each(folder, kernel_folders) {
		TRY(image_files_find(surveyor->arena, files, *folder, &file, surveyor->err));
		if (!streq(file.path, *folder))
			return err_msg(surveyor->err, EINVAL,
				       "the image's %s is a link, so it can take no volume", *folder);
	}
	return 0;
}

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
	} else if (target[0][1] && !in_kernel_folder(*target)) {
		TRY(image_files_find(surveyor->arena, files, *target, &file, surveyor->err));
		if (!file.path[1] || in_kernel_folder(file.path))
			return err_msg(surveyor->err, EINVAL,
				       "the image's %s leads to %s, where no volume can go", *target,
				       file.path);
		*target = file.path;
	}
	return 0;
}

/* As in podman, a tmpfs takes the mode of the folder that it covers, unless it is given one. */
static int inherit_mode(const struct surveyor *surveyor, const struct image_files *files,
			struct volume *tmpfs)
{
	struct strlist data = { 0 };
	struct layer_file file;

	TRY(image_files_find(surveyor->arena, files, tmpfs->target, &file, surveyor->err));
	if (file.layer && S_ISDIR(file.about.st_mode))
		vec_push(surveyor->arena, &data,
			 arena_printf(surveyor->arena, "mode=%o", file.about.st_mode & 07777));
	strlist_extend(surveyor->arena, &data, &tmpfs->data);
	tmpfs->data = data;
	return 0;
}

int volume_targets_resolve(const struct surveyor *surveyor, struct volumes *volumes)
{
	auto_image_files struct image_files files = { .dir = -1 };
	struct volumes resolved = { 0 };

	TRY(image_files_open(surveyor->arena, surveyor->facts->image, &files, surveyor->err));
	TRY(check_kernel_folders(surveyor, &files));
	vec_each(volume, volumes) {
		struct volume real = *volume;

		TRY(resolve_target(surveyor, &files, volumes, &real.target));
		if (real.kind == VOLUME_TMPFS)
			TRY(inherit_mode(surveyor, &files, &real));
		vec_push(surveyor->arena, &resolved, real);
	}
	*volumes = resolved;
	return 0;
}

int volume_target_check(const struct surveyor *surveyor, const struct volumes *volumes,
			const struct volume *volume)
{
	const struct volume *outer = outer_bind(volumes, volume->target);

	if (!outer)
		return 0;
	const char *path =
		path_join(surveyor->arena, outer->source, text_after(volume->target, outer->target) + 1);
	auto_fd int fd = open_no_links(AT_FDCWD, path, O_PATH, 0);

	if (fd >= 0 || fd == -ENOENT || fd == -ENOTDIR)
		return 0;
	/* The sandbox's set-up passes through a folder that is closed to us, and follows a link behind it. */
	if (fd != -ELOOP)
		return err_set(surveyor->err, -fd, "look for links in %s, the target of %s", path,
			       volume->origin);
	err_msg(surveyor->err, ELOOP, "%s holds protected files, and its target leads through a link",
		volume->origin);
	return err_remedy(surveyor->err, "choose a target with no link in it");
}
