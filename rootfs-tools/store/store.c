#include "rootfs-tools/store/store.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/fd.h"
#include "base/idmap.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"

#define INDEX "index.json"
#define SPARE "spare"

enum {
	INDEX_MAX = 64 << 20,
	SPARE_MARGIN = 64 << 10
};

int store_make_folder(int dir, const char *path, struct err *err)
{
	bool root = user_is_real_root();

	TRY(dir_create(dir, path, 0700, err));
	/* Layers hold setuid files, so other users stay out; only root's unowned group may pass. */
	if ((root && fchownat(dir, path, 0, UNOWNED_ID_FIRST, AT_SYMLINK_NOFOLLOW) < 0) ||
	    fchmodat(dir, path, root ? 0710 : 0700, 0) < 0)
		return err_set(err, errno, "close %s to other users", path);
	return 0;
}

static int take_lock(struct store *store, const char *name, int operation)
{
	auto_fd int fd = openat(store->dir, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, operation)) < 0)
		return err_set(store->err, errno, "lock %s/%s", store->path, name);
	return fd_take(&fd);
}

int store_refresh(struct store *store)
{
	const char *name = path_join(store->arena, store->path, INDEX);
	struct bytes text;
	int r = file_read(store->arena, AT_FDCWD, name, INDEX_MAX, &text, store->err);

	if (r == -ENOENT) {
		store->index = (struct image_index){ 0 };
		return 0;
	}
	return r < 0 ? r : image_index_parse(store->arena, name, text, &store->index, store->err);
}

int store_open(struct arena *arena, struct store *store, struct err *err)
{
	auto_fd int data = user_dir_open(USER_DIR_DATA, err);

	TRY(data);
	store->arena = arena;
	store->err = err;
	store->path = path_join(arena, user_dir_path(arena, USER_DIR_DATA), "images");
	TRY(store_make_folder(data, "images", err));
	store->dir = openat(data, "images", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (store->dir < 0)
		return err_set(err, errno, "open %s", store->path);
	store->layers_lock = take_lock(store, "layers.lock", LOCK_SH);
	TRY(store->layers_lock);
	return store_refresh(store);
}

int store_peek(struct arena *arena, struct store *store, struct err *err)
{
	store->arena = arena;
	store->err = err;
	store->path = path_join(arena, user_dir_path(arena, USER_DIR_DATA), "images");
	store->dir = open(store->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return store_refresh(store);
}

void store_close(struct store *store)
{
	fd_close(&store->layers_lock);
	fd_close(&store->dir);
}

int store_begin_change(struct store *store)
{
	auto_fd int lock = take_lock(store, "index.lock", LOCK_EX);

	TRY(lock);
	TRY(store_refresh(store));
	return fd_take(&lock);
}

int store_write(struct store *store, const char *path, struct bytes content)
{
	auto_fd int fd = openat(store->dir, "draft", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	int r = fd < 0 ? -errno : fd_write_all(fd, content.data, content.len);

	if (r == 0 && fsync(fd) == 0 && renameat(store->dir, "draft", store->dir, path) == 0 &&
	    fsync(store->dir) == 0)
		return 0;
	r = err_set(store->err, r < 0 ? -r : errno, "write %s/%s", store->path, path);
	unlinkat(store->dir, "draft", 0);
	return r;
}

int store_commit(struct store *store)
{
	struct bytes text = image_index_format(store->arena, &store->index);

	/* On a full disk, rmi must write a new index before it can free anything; the spare holds room for
	 * it. */
	unlinkat(store->dir, SPARE, 0);
	int r = store_write(store, INDEX, text);
	auto_fd int spare = openat(store->dir, SPARE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	posix_fallocate(spare, 0, (off_t)text.len + SPARE_MARGIN);
	return r;
}

int store_read_config_text(struct store *store, const struct stored_image *image, struct bytes *text)
{
	const char *path = arena_printf(store->arena, "%s/" STORE_CONFIGS "/%s", store->path, image->id);

	return file_read(store->arena, AT_FDCWD, path, IMAGE_JSON_MAX, text, store->err);
}

int store_read_config(struct store *store, const struct stored_image *image, struct image_config *config)
{
	struct bytes text;

	TRY(store_read_config_text(store, image, &text));
	return image_config_parse(store->arena, text, config, store->err);
}

int store_pin(struct store *store, const struct stored_image *image, const char *container_dir)
{
	const char *text = arena_printf(store->arena, "%s\n%s\n", image->id,
					strlist_join(store->arena, &image->layers, "\n"));

	return file_create(AT_FDCWD, path_join(store->arena, container_dir, STORE_PIN),
			   (struct bytes){ text, strlen(text) }, 0600, store->err);
}

static int read_pin(struct store *store, int containers, const char *container, struct pins *pins)
{
	struct arena *arena = store->arena;
	struct bytes text;
	int r = file_read(arena, containers, path_join(arena, container, STORE_PIN), INDEX_MAX, &text,
			  store->err);

	if (r < 0)
		return r == -ENOENT || r == -ENOTDIR ? 0 : r;
	char *rest = arena_strdup(arena, text.data);
	const char *image = strsep(&rest, "\n");

	vec_push(arena, pins,
		 { arena_strdup(arena, container), image, strlist_split(arena, rest ?: "", '\n') });
	return 0;
}

int store_list_pins(struct store *store, struct pins *pins)
{
	const char *path = path_absolute(store->arena, store->path, "../containers");
	int r;

	dir_each(entry, AT_FDCWD, path, 0, r)
		if (entry.name[0] != '.')
			TRY(read_pin(store, entry.folder, entry.name, pins));
	return r < 0 && r != -ENOENT ? err_set(store->err, -r, "list %s", path) : 0;
}
