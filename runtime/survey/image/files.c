#include "runtime/survey/image/image.h"

#include "base/cleanup.h"
#include "base/msg.h"
#include "rootfs-tools/store/owner.h"

enum {
	TEXT_MAX = 8 << 20
};

int image_files_open(struct arena *arena, const struct image_facts *image, struct image_files *files,
		     struct err *err)
{
	const char *parent = image->layers.len ? path_parent(arena, image->layers.items[0]) : "/";

	files->ids = &image->ids;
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

struct lookup {
	struct arena *arena;
	const struct image_files *files;
	const char *path;
};

/* The worker is a fork, so a pointer to a layer means the same on both sides. */
struct answer {
	struct layer_file file;
	char path[MSG_BODY_MAX - sizeof(struct layer_file)];
};

static int find_inside(void *context, int channel, struct err *err)
{
	const struct lookup *lookup = context;
	struct answer answer = { 0 };
	int r = layers_find(lookup->arena, &lookup->files->layers, lookup->path, true, &answer.file);

	if (r == 0 &&
	    snprintf(answer.path, sizeof(answer.path), "%s", answer.file.path) >= (int)sizeof(answer.path))
		r = -ENAMETOOLONG;
	r = r ?: msg_send(channel, MSG_FIRST, &answer, sizeof(answer));
	return r < 0 ? err_set(err, -r, "look up %s in the image", lookup->path) : 0;
}

/* For a path through a folder that only its owner in the image may enter. */
static int find_as_owner(struct lookup lookup, struct layer_file *file, struct err *err)
{
	const struct image_files *files = lookup.files;
	struct work work = { "the look-up", files->ids, find_inside, &lookup, &files->dir, 1 };
	auto_worker struct worker worker = { 0 };
	auto_msg struct msg msg = { 0 };
	struct answer answer;

	TRY(worker_start(&worker, &work, err));
	TRY(msg_expect(worker.channel, worker.name, MSG_FIRST, &msg, err));
	memcpy(&answer, msg.body, sizeof(answer));
	*file = answer.file;
	file->path = arena_strdup(lookup.arena, answer.path);
	return 0;
}

int image_files_find(struct arena *arena, const struct image_files *files, const char *path,
		     struct layer_file *file, struct err *err)
{
	int r = layers_find(arena, &files->layers, path, true, file);

	if (r == -EACCES)
		return find_as_owner((struct lookup){ arena, files, path }, file, err);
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
