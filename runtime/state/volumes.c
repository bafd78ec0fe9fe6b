#include "runtime/state/volumes.h"

#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/idmap.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "rootfs-tools/store/owner.h"
#include "rootfs-tools/store/store.h"
#include "runtime/state/state.h"
#include "spec/doc/json.h"
#include "spec/doc/record.h"
#include "spec/paths/volume.h"

#define DRAFT ".new"
#define GONE ".gone-"

enum {
	VOLUME_VERSION = 1,
	RECORD_MAX = 4 << 20
};

#define FIELD(member) RECORD_FIELD(struct stored_volume, member, #member)

RECORD(volume_shape, struct stored_volume, FIELD(created_ns), FIELD(labels), FIELD(owner));

static const char *root_path(struct arena *arena)
{
	return path_join(arena, user_dir_path(arena, USER_DIR_DATA), "volumes");
}

/* Returns the store's folder, locked. */
static int lock_store(struct arena *arena, struct err *err)
{
	auto_fd int data = user_dir_open(USER_DIR_DATA, err);

	TRY(data);
	TRY(store_make_folder(data, "volumes", err));
	auto_fd int root = openat(data, "volumes", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (root < 0 || TEMP_FAILURE_RETRY(flock(root, LOCK_EX)) < 0)
		return err_set(err, errno, "lock %s", root_path(arena));
	return fd_take(&root);
}

int volumes_find(struct arena *arena, const char *name, struct stored_volume *volume, struct err *err)
{
	const char *path = path_join(arena, root_path(arena), name),
		   *file = path_join(arena, path, "volume.json");
	struct doc *root;
	int r = volume_check_name(name, err) < 0 ? -ENOENT
						 : json_read(arena, AT_FDCWD, file, RECORD_MAX, &root, err);

	*volume = (struct stored_volume){ name, .path = path, .data = path_join(arena, path, "_data") };
	if (r < 0)
		return r == -ENOENT ? err_msg(err, ENOENT, "no such volume: %s", name) : r;
	const struct doc *version = doc_get(root, "version");

	if (!version || !streq(version->text ?: "", arena_printf(arena, "%d", VOLUME_VERSION))) {
		err_msg(err, EPROTO, "%s has a format that this hedgerow does not read", file);
		return err_remedy(err, "use the hedgerow that wrote it");
	}
	return record_read(arena, file, &volume_shape, root, volume, err);
}

int volumes_list(struct arena *arena, struct stored_volumes *volumes, struct err *err)
{
	struct strlist names = { 0 };
	struct stored_volume volume;
	struct err problem;

	*volumes = (struct stored_volumes){ 0 };
	TRY(dir_list(arena, root_path(arena), &names, err));
	strlist_sort(&names);
	vec_each(name, &names)
		if (volumes_find(arena, *name, &volume, &problem) == 0)
			vec_push(arena, volumes, volume);
		else if (problem.code != ENOENT)
			err_report(&problem);
	return 0;
}

static int write_record(struct arena *arena, int root, const struct stored_volume *volume, struct err *err)
{
	struct doc *record = record_write(arena, NULL, NULL, &volume_shape, volume), *read_back;

	doc_add_int(arena, record, "version", VOLUME_VERSION);
	struct bytes text = json_format(arena, record, false);

	TRY(json_parse(arena, "the volume's labels", text, &read_back, err));
	TRY(file_create(root, DRAFT "/volume.json", text, 0600, err));
	auto_fd int file = openat(root, DRAFT "/volume.json", O_RDONLY | O_CLOEXEC);

	return file < 0 || (!volume->owner && fsync(file) < 0)
		       ? err_set(err, errno, "store volume %s", volume->name)
		       : 0;
}

static int make_volume(struct arena *arena, int root, struct stored_volume *volume, struct err *err)
{
	volume->created_ns = state_now();
	TRY(tree_remove(root, DRAFT, err));
	TRY(store_make_folder(root, DRAFT, err));
	TRY(dir_create(root, DRAFT "/users", 0700, err));
	TRY(dir_create(root, DRAFT "/_data", 0755, err));
	TRY(file_create(root, DRAFT "/unused", (struct bytes){ "" }, 0600, err));
	TRY(write_record(arena, root, volume, err));
	if (fchmodat(root, DRAFT "/_data", 0755, 0) < 0 ||
	    (user_is_real_root() &&
	     fchownat(root, DRAFT "/_data", UNOWNED_ID_FIRST, UNOWNED_ID_FIRST, 0) < 0) ||
	    renameat(root, DRAFT, root, volume->name) < 0)
		return err_set(err, errno, "create volume %s", volume->name);
	return 0;
}

int volumes_create(struct arena *arena, struct stored_volume *volume, const char *user, struct err *err)
{
	TRY(volume_check_name(volume->name, err));
	auto_fd int root = lock_store(arena, err);
	struct stored_volume found;

	TRY(root);
	int r = volumes_find(arena, volume->name, &found, err);

	if (r == 0 && !user)
		return err_msg(err, EEXIST, "volume %s already exists", volume->name);
	TRY(r == -ENOENT ? make_volume(arena, root, volume, err) : r);
	*err = (struct err){ 0 };
	TRY(volumes_find(arena, volume->name, volume, err));
	if (user &&
	    mknodat(root, arena_printf(arena, "%s/users/%s", volume->name, user), S_IFREG | 0600, 0) < 0 &&
	    errno != EEXIST)
		return err_set(err, errno, "use volume %s", volume->name);
	return 0;
}

int volumes_users(struct arena *arena, const struct stored_volume *volume, struct strlist *ids,
		  struct err *err)
{
	const char *users = path_join(arena, volume->path, "users"),
		   *data = user_dir_path(arena, USER_DIR_DATA);
	struct strlist listed = { 0 };

	*ids = (struct strlist){ 0 };
	TRY(dir_list(arena, users, &listed, err));
	vec_each(id, &listed)
		if (access(arena_printf(arena, "%s/containers/%s", data, *id), F_OK) == 0 || errno != ENOENT)
			vec_push(arena, ids, *id);
		else
			unlink(path_join(arena, users, *id));
	return 0;
}

/* Whoever holds a folder's lock is removing it. */
int volumes_sweep(struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist names = { 0 };

	TRY(dir_list(&arena, root_path(&arena), &names, err));
	vec_each(name, &names) {
		const char *path = path_join(&arena, root_path(&arena), *name);
		auto_fd int folder =
			text_after(*name, GONE) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

		if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0)
			TRY(owner_remove_tree(AT_FDCWD, path, err));
	}
	return 0;
}

static int set_aside(struct arena *arena, const struct stored_volume *volume, const char *leaving,
		     struct err *err)
{
	auto_fd int root = lock_store(arena, err);
	struct strlist users;

	TRY(root);
	TRY(volumes_users(arena, volume, &users, err));
	vec_each(id, &users)
		if (!leaving || !streq(*id, leaving)) {
			err_msg(err, EBUSY, "volume %s is being used by container %.12s", volume->name, *id);
			return err_remedy(err, "remove that first, or add --force");
		}
	if (renameat(root, volume->name, root, arena_printf(arena, GONE "%" PRIu64, state_now())) < 0 &&
	    errno != ENOENT)
		return err_set(err, errno, "remove volume %s", volume->name);
	return 0;
}

int volumes_remove(const struct stored_volume *volume, const char *leaving, struct err *err)
{
	auto_arena struct arena arena = { 0 };

	TRY(set_aside(&arena, volume, leaving, err));
	return volumes_sweep(err);
}

int volumes_remove_anonymous(const char *container, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct stored_volumes volumes;

	TRY(volumes_list(&arena, &volumes, err));
	vec_each(volume, &volumes) {
		int r = volume->owner && streq(volume->owner, container)
				? volumes_remove(volume, container, err)
				: 0;

		TRY(r == -EBUSY ? 0 : r);
	}
	return 0;
}
