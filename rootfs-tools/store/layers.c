#include "rootfs-tools/store/layers.h"

#include <limits.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"

enum {
	LINKS_MAX = 40
};

struct walk {
	struct arena *arena;
	const struct layers *layers;
	bool *merged; /* for each layer: whether it has a part in the folder that we stand in */
	struct layer_file *file;
};

static int open_in_layer(const struct layer *layer, const char *path, int flags)
{
	char whole[PATH_MAX];

	if (snprintf(whole, sizeof(whole), "%s%s", layer->path, path) >= (int)sizeof(whole))
		return -ENAMETOOLONG;
	return open_no_links(layer->dir, whole, flags, 0);
}

int layer_folder_is_opaque(int dir, const char *path)
{
	auto_fd int fd = open_no_links(dir, path, O_RDONLY | O_DIRECTORY, 0);
	char value = 0;

	return fd < 0 ? fd : fgetxattr(fd, OPAQUE_XATTR, &value, 1) == 1 && value == 'y';
}

int layer_file_open(const struct layer_file *file)
{
	if (!file->layer)
		return -ENOENT;
	if (!S_ISREG(file->about.st_mode) && !S_ISDIR(file->about.st_mode))
		return -EINVAL;
	return open_in_layer(file->layer, file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

/* Looks at file->path in one layer. Returns 1 if the layers below it are hidden there. */
static int look_in_layer(struct walk *walk, size_t at)
{
	const struct layer *layer = &walk->layers->items[at];
	auto_fd int fd = open_in_layer(layer, walk->file->path, O_PATH | O_NOFOLLOW);
	struct stat about;

	walk->merged[at] = false;
	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	if (fstat(fd, &about) < 0)
		return -errno;
	if (!walk->file->layer && !(S_ISCHR(about.st_mode) && about.st_rdev == 0)) {
		walk->file->layer = layer;
		walk->file->about = about;
	}
	walk->merged[at] = S_ISDIR(about.st_mode);
	return walk->merged[at] && at + 1 < walk->layers->len ? layer_folder_is_opaque(fd, ".") : 1;
}

static int step_to(struct walk *walk, const char *path)
{
	int hidden = 0;

	*walk->file = (struct layer_file){ .path = path };
	for (size_t at = 0; at < walk->layers->len; at++) {
		if (hidden)
			walk->merged[at] = false;
		else if (walk->merged[at] && (hidden = look_in_layer(walk, at)) < 0)
			return hidden;
	}
	return 0;
}

static void start_at_root(struct walk *walk)
{
	memset(walk->merged, true, walk->layers->len * sizeof(bool));
	*walk->file = (struct layer_file){ "/", walk->layers->items, { .st_mode = S_IFDIR | 0755 } };
}

/* The path that is left to walk from the root, once the link that we stand on is replaced. */
static int expand_link(const struct walk *walk, char **rest)
{
	auto_fd int fd = open_in_layer(walk->file->layer, walk->file->path, O_PATH | O_NOFOLLOW);
	char target[PATH_MAX] = "";

	TRY(fd);
	if (readlinkat(fd, "", target, sizeof(target) - 1) < 0)
		return -errno;
	*rest = arena_printf(walk->arena, "%s/%s%s%s",
			     *target == '/' ? "" : path_parent(walk->arena, walk->file->path), target,
			     *rest ? "/" : "", *rest ?: "");
	return 0;
}

int layers_find(struct arena *arena, const struct layers *layers, const char *path, bool follow_last,
		struct layer_file *file)
{
	struct walk walk = { arena, layers, arena_alloc(arena, (layers->len + 1) * sizeof(bool)), file };
	char *rest = arena_strdup(arena, path);
	unsigned restarts = 0;

	start_at_root(&walk);
	for (const char *name; (name = strsep(&rest, "/"));) {
		if (!*name || streq(name, "."))
			continue;
		if (streq(name, "..")) {
			rest = arena_printf(arena, "%s%s%s", path_parent(arena, file->path), rest ? "/" : "",
					    rest ?: "");
		} else {
			TRY(step_to(&walk, path_join(arena, file->path, name)));
			if (!file->layer || !S_ISLNK(file->about.st_mode) || (!rest && !follow_last))
				continue;
			TRY(expand_link(&walk, &rest));
		}
		if (++restarts > 2 * LINKS_MAX)
			return -ELOOP;
		start_at_root(&walk);
	}
	return 0;
}
