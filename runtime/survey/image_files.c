#include "runtime/survey/image_files.h"

#include "base/cleanup.h"

enum {
	TEXT_MAX = 8 << 20
};

int image_files_open(struct arena *arena, const struct image_facts *image, struct image_files *files,
		     struct err *err)
{
	const char *parent = image->layers.len ? path_parent(arena, image->layers.items[0]) : "/";

	files->dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (files->dir < 0)
		return err_set(err, errno, "open %s", parent);
	vec_each(layer, &image->layers)
		vec_push(arena, &files->layers, { files->dir, strrchr(*layer, '/') + 1 });
	return 0;
}

void image_files_close(struct image_files *files)
{
	fd_close(&files->dir);
}

int image_files_find(struct arena *arena, const struct image_files *files, const char *path,
		     struct layer_file *file, struct err *err)
{
	int r = layers_find(arena, &files->layers, path, true, file);

	return r < 0 ? err_set(err, -r, "look up %s in the image", path) : 0;
}

int image_files_read(struct arena *arena, const struct image_files *files, const char *path,
		     const char **text, struct err *err)
{
	struct bytes content = { "" };
	struct layer_file file;

	TRY(image_files_find(arena, files, path, &file, err));
	if (file.layer && S_ISREG(file.about.st_mode)) {
		auto_fd int fd = layer_file_open(&file);

		if (fd < 0)
			return err_set(err, -fd, "read the image's %s", path);
		TRY(file_read_fd(arena, fd, arena_printf(arena, "the image's %s", path), TEXT_MAX, &content,
				 err));
	}
	*text = content.data;
	return 0;
}
