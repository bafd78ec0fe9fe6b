/* Where volumes go in an image. */
#include "runtime/survey/image/image.h"

#include "base/cleanup.h"

/* What is mounted on these has links of its own, which the image's layers do not show. */
static const char *const kernel_folders[] = { "/dev", "/proc", "/sys" };

static bool in_kernel_folder(const char *path)
{
	array_each(folder, kernel_folders)
		if (path_within(path, *folder))
			return true;
	return false;
}

static int check_kernel_folders(struct arena *arena, const struct image_files *files, struct err *err)
{
	struct layer_file file;

	array_each(folder, kernel_folders) {
		TRY(image_files_find(arena, files, *folder, &file, err));
		if (!streq(file.path, *folder))
			return err_msg(err, EINVAL, "the image's %s is a link, so it can take no volume",
				       *folder);
	}
	return 0;
}

static int resolve_target(struct arena *arena, const struct image_files *files, const struct volumes *volumes,
			  const char **target, struct err *err)
{
	const struct volume *outer = volume_around(volumes, *target);
	struct layer_file file;

	if (outer) {
		const char *rest = text_after(*target, outer->target);

		*target = outer->target;
		TRY(resolve_target(arena, files, volumes, target, err));
		*target = path_join(arena, *target, rest + 1);
	} else if (target[0][1] && !in_kernel_folder(*target)) {
		TRY(image_files_find(arena, files, *target, &file, err));
		if (!file.path[1] || in_kernel_folder(file.path))
			return err_msg(err, EINVAL, "the image's %s leads to %s, where no volume can go",
				       *target, file.path);
		*target = file.path;
	}
	return 0;
}

/* As in podman, a tmpfs takes the mode of the folder that it covers, unless it is given one. */
static int inherit_mode(struct arena *arena, const struct image_files *files, struct volume *tmpfs,
			struct err *err)
{
	struct strlist data = { 0 };
	struct layer_file file;

	TRY(image_files_find(arena, files, tmpfs->target, &file, err));
	if (file.layer && S_ISDIR(file.about.st_mode))
		vec_push(arena, &data, arena_printf(arena, "mode=%o", file.about.st_mode & 07777));
	strlist_extend(arena, &data, &tmpfs->data);
	tmpfs->data = data;
	return 0;
}

/* An earlier start may have left links of its own. */
static int add_written_layer(struct arena *arena, const char *scratch, struct image_files *files,
			     struct err *err)
{
	auto_free char *upper = realpath(path_join(arena, scratch, "upper"), NULL);
	struct layers layers = { 0 };

	if (!upper)
		return err_set(err, errno, "find the container's files");
	vec_push(arena, &layers, { AT_FDCWD, arena_strdup(arena, upper) });
	vec_each(layer, &files->layers)
		vec_push(arena, &layers, *layer);
	files->layers = layers;
	return 0;
}

int image_resolve_targets(struct arena *arena, const struct facts *facts, struct volumes *volumes,
			  struct err *err)
{
	auto_image_files struct image_files files = { .dir = -1 };
	struct volumes resolved = { 0 };

	TRY(image_files_open(arena, facts->image, &files, err));
	if (facts->again && facts->image->scratch)
		TRY(add_written_layer(arena, facts->image->scratch, &files, err));
	TRY(check_kernel_folders(arena, &files, err));
	vec_each(volume, volumes) {
		struct volume real = *volume;

		TRY(resolve_target(arena, &files, volumes, &real.target, err));
		if (real.kind == VOLUME_TMPFS)
			TRY(inherit_mode(arena, &files, &real, err));
		vec_push(arena, &resolved, real);
	}
	*volumes = resolved;
	return 0;
}
