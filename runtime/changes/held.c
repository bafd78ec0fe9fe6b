#include "runtime/changes/held.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "base/user.h"
#include "runtime/changes/index.h"

static const char *name_for(struct arena *arena, const char *path)
{
	return git_id_text(arena, git_blob_id(GIT_SHA256_LEN, (struct bytes){ path, strlen(path) }),
			   GIT_SHA1_LEN);
}

/* Without its "about", what a kill leaves is no change. */
static int remove_folder(struct arena *arena, const char *folder, struct err *err)
{
	TRY(tree_remove(AT_FDCWD, path_join(arena, folder, "about"), err));
	return tree_remove(AT_FDCWD, folder, err);
}

const char *held_folder(struct arena *arena, const char *record_folder, const char *path)
{
	return arena_printf(arena, "%s/held/%s", record_folder, name_for(arena, path));
}

static const char *folder_for(struct arena *arena, const struct record *record, const char *path)
{
	return held_folder(arena, record->folder, path);
}

int held_remove(const struct record *record, const char *path, struct err *err)
{
	auto_arena struct arena arena = { 0 };

	return remove_folder(&arena, folder_for(&arena, record, path), err);
}

bool held_exists(const struct record *record, const char *path)
{
	auto_arena struct arena arena = { 0 };

	return access(folder_for(&arena, record, path), F_OK) == 0 || errno != ENOENT;
}

static int move_earlier(struct arena *arena, int run, const char *folder, struct err *err)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	TRY(dir_create(run, "earlier", 0700, err));
	if (renameat(AT_FDCWD, folder, run,
		     arena_printf(arena, "earlier/%jd.%09ld", (intmax_t)now.tv_sec, now.tv_nsec)) < 0)
		return err_set(err, errno, "move %s", folder);
	return 0;
}

int held_begin(const struct record *record, const struct held *held, bool keep_earlier, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int run = record_open(record, err);
	const char *folder = folder_for(&arena, record, held->path);

	TRY(run);
	TRY(keep_earlier && held_exists(record, held->path) ? move_earlier(&arena, run, folder, err)
							    : remove_folder(&arena, folder, err));
	TRY(dir_create(AT_FDCWD, folder, 0700, err));
	int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? err_set(err, errno, "open %s", folder) : fd;
}

int held_commit(int folder, const struct held *held, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *texts[] = { held->path, held->kind, held->git_dir, held->name };
	char *start = arena_alloc(&arena, 3 * strlen(held->path) + strlen(held->git_dir) + 64), *end = start;

	array_each(text, texts)
		end = stpcpy(end, *text) + 1;
	return file_replace(folder, "about", (struct bytes){ start, (size_t)(end - start) }, 0600, err);
}

static int read_held(struct arena *arena, const char *folder, struct held_list *list, struct err *err)
{
	struct held held = { .folder = folder };
	const char **texts[] = { &held.path, &held.kind, &held.git_dir, &held.name };
	struct bytes about;
	size_t at = 0;
	int r = file_read(arena, AT_FDCWD, path_join(arena, folder, "about"), 4 * PATH_MAX, &about, err);

	if (r < 0)
		return r == -ENOENT ? 0 : r;
	array_each(text, texts) {
		if (at >= about.len)
			return err_msg(err, EBADMSG, "%s/about is damaged", folder);
		*(*text) = about.data + at;
		at += strlen(**text) + 1;
	}
	vec_push(arena, list, held);
	return 0;
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct held *)a)->path, ((const struct held *)b)->path);
}

int held_list(struct arena *arena, const char *record_folder, struct held_list *list, struct err *err)
{
	const char *folder = path_join(arena, record_folder, "held");
	struct strlist names = { 0 };

	TRY(dir_list(arena, folder, &names, err));
	vec_each(name, &names)
		TRY(read_held(arena, path_join(arena, folder, *name), list, err));
	if (list->len)
		qsort(list->items, list->len, sizeof(*list->items), by_path);
	return 0;
}

int held_settle(const struct held *held, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	int r = *held->git_dir ? index_set_skipped(held->git_dir, held->name, false) : 0;

	/* A damaged index has no bit that git would heed. */
	if (r == 0 || r == -EBADMSG)
		return remove_folder(&arena, held->folder, err);
	err_set(err, -r, "update %s/index", held->git_dir);
	return err_remedy(err, "once no git command is running there, try again");
}

int permit_begin(const char *path, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int data = user_dir_open(USER_DIR_DATA, err);

	TRY(data);
	TRY(dir_create(data, "permits", 0700, err));
	auto_fd int fd = openat(data, path_join(&arena, "permits", name_for(&arena, path)),
				O_RDONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_SH)) < 0)
		return err_set(err, errno, "tell other runs that %s may change", path);
	return fd_take(&fd);
}

void permit_end(int *permit)
{
	if (*permit >= 0)
		futimens(*permit, NULL);
	fd_close(permit);
}

bool permit_covers(const char *data, const char *path, struct timespec changed)
{
	auto_arena struct arena arena = { 0 };
	struct stat about;

	for (; !streq(path, "/"); path = path_parent(&arena, path)) {
		auto_fd int fd = open(arena_printf(&arena, "%s/permits/%s", data, name_for(&arena, path)),
				      O_RDONLY | O_CLOEXEC);

		/* Another guard that is asking holds the lock alone, which a shared one tells apart. */
		if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && flock(fd, LOCK_SH | LOCK_NB) == 0)
			return true;
		if (fd >= 0 && fstat(fd, &about) == 0 && time_order(changed, about.st_mtim) <= 0)
			return true;
	}
	return false;
}
