#include "rootfs-tools/store/sweep.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "rootfs-tools/store/owner.h"
#include "spec/image/reference.h"

enum {
	ATTEMPTS_MAX = 100
};

/* Returns a descriptor that holds the folder's lock; -EAGAIN if another has it, -ENOENT if it is gone. */
static int claim(const struct store *store, const char *path)
{
	auto_fd int fd = openat(store->dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat about;

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &about) < 0)
		return -errno;
	return about.st_nlink ? fd_take(&fd) : -ENOENT;
}

int work_folder_create(struct store *store, struct work_folder *work)
{
	work->dir = -EAGAIN;
	/* A sweep may take the folder between its creation and our lock. */
	for (int i = 0; i < ATTEMPTS_MAX && (work->dir == -EAGAIN || work->dir == -ENOENT); i++) {
		char *path = arena_printf(store->arena, "%s/" STORE_WORK "/XXXXXX", store->path);

		if (!mkdtemp(path))
			return err_set(store->err, errno, "create a folder in %s", store->path);
		work->path = path + strlen(store->path) + 1;
		work->dir = claim(store, work->path);
	}
	if (work->dir < 0)
		return err_set(store->err, -work->dir, "lock a folder in %s", store->path);
	return store_make_folder(store->dir, work->path, store->err);
}

static int list_folder(const struct store *store, const char *folder, struct strlist *names, struct err *err)
{
	return dir_list(store->arena, path_join(store->arena, store->path, folder), names, err);
}

void sweep_work(struct store *store)
{
	struct strlist names = { 0 };
	struct err err;

	if (list_folder(store, STORE_WORK, &names, &err) < 0)
		err_report(&err);
	vec_each(name, &names) {
		const char *path = path_join(store->arena, STORE_WORK, *name);
		auto_fd int lock = **name == '.' ? -1 : claim(store, path);

		if (lock >= 0 && owner_remove_tree(store->dir, path, &err) < 0)
			say("in %s: %s", store->path, err.cause);
	}
}

/* A power cut can empty a new pin, and its container then seems to use nothing. */
static int check_pins(struct store *store)
{
	struct pins pins = { 0 };

	TRY(store_list_pins(store, &pins));
	vec_each(pin, &pins)
		if (strlen(pin->image) != DIGEST_HEX_LEN) {
			err_msg(store->err, EINVAL,
				"the record of the image that container %.12s uses is damaged",
				pin->container);
			return err_remedy(store->err, "first remove it with 'hedgerow rm -f %s'",
					  pin->container);
		}
	return 0;
}

int sweep_take_store(struct store *store, bool wait)
{
	if (TEMP_FAILURE_RETRY(flock(store->layers_lock, LOCK_EX | (wait ? 0 : LOCK_NB))) < 0)
		return err_set(store->err, errno, "lock %s", store->path);
	return store_refresh(store) ?: check_pins(store);
}

/* The ids of images and the names of layers, sorted. */
static int list_needed(struct store *store, struct strlist *needed)
{
	struct pins pins = { 0 };

	TRY(store_list_pins(store, &pins));
	vec_push(store->arena, needed, "");
	vec_each(pin, &pins)
		strlist_extend(store->arena, needed, &pin->layers);
	vec_each(image, &store->index.images) {
		vec_push(store->arena, needed, image->id);
		strlist_extend(store->arena, needed, &image->layers);
	}
	strlist_sort(needed);
	return 0;
}

static bool is_needed(struct arena *arena, const struct strlist *needed, const char *name)
{
	if (text_ends_with(name, STORE_KEEP_ID) || text_ends_with(name, STORE_FRAME))
		name = arena_copy(arena, name, (size_t)(strrchr(name, '.') - name));
	return *name == '.' || strlist_has_sorted(needed, name);
}

int sweep_layers(struct store *store)
{
	struct arena *arena = store->arena;
	struct strlist layers = { 0 }, configs = { 0 }, needed = { 0 };

	TRY(list_folder(store, STORE_LAYERS, &layers, store->err));
	TRY(list_folder(store, STORE_CONFIGS, &configs, store->err));
	TRY(list_needed(store, &needed));
	vec_each(name, &configs)
		if (!is_needed(arena, &needed, *name))
			unlinkat(store->dir, path_join(arena, STORE_CONFIGS, *name), 0);
	/* A half-removed layer must never stand under its name. A frame is a file, and goes at once. */
	vec_each(name, &layers)
		if (!is_needed(arena, &needed, *name) &&
		    unlinkat(store->dir, path_join(arena, STORE_LAYERS, *name), 0) < 0 &&
		    renameat(store->dir, path_join(arena, STORE_LAYERS, *name), store->dir,
			     arena_printf(arena, STORE_WORK "/%d.%s", getpid(), *name)) < 0)
			return err_set(store->err, errno, "remove the layer %s", *name);
	flock(store->layers_lock, LOCK_UN);
	return 0;
}

int sweep_builds(struct store *store)
{
	const char *place = arena_printf(store->arena, STORE_WORK "/%d." STORE_BUILDS, getpid());

	if (renameat(store->dir, STORE_BUILDS, store->dir, place) < 0 && errno != ENOENT)
		return err_set(store->err, errno, "remove the build cache in %s", store->path);
	return 0;
}
