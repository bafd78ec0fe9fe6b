#include "runtime/launch/login_folder.h"

#include <sys/file.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "spec/git/hash.h"
#include "spec/login/derive.h"

#define FOLDER "logins"
#define SEED_VERSION "1\n"

const char *login_folder_path(struct arena *arena)
{
	return path_join(arena, user_dir_path(arena, USER_DIR_DATA), FOLDER);
}

/* A new file's name is synced here, since whoever writes to it may have no access to the folder. */
static int open_or_create(struct arena *arena, const char *name, struct err *err)
{
	const char *folder_path = login_folder_path(arena), *path = path_join(arena, folder_path, name);
	auto_fd int data = user_dir_open(USER_DIR_DATA, err);

	TRY(data);
	auto_fd int fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);

	if (fd >= 0 || errno != ENOENT)
		return fd < 0 ? err_set(err, errno, "open %s", path) : fd_take(&fd);
	TRY(dir_create(AT_FDCWD, folder_path, 0700, err));
	auto_fd int folder = openat(data, FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	fd = folder < 0 ? -1 : openat(folder, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0 || fsync(folder) < 0 || fsync(data) < 0)
		return err_set(err, errno, "create %s", path);
	return fd_take(&fd);
}

int seed_make(struct arena *arena, const char **seed, struct err *err)
{
	struct git_id random;

	if (getrandom(random.bytes, sizeof(random.bytes), 0) != sizeof(random.bytes))
		return err_set(err, errno, "get random bytes");
	*seed = git_id_text(arena, random, sizeof(random.bytes));
	return 0;
}

int login_folder_seed(struct arena *arena, const char **seed, struct err *err)
{
	const char *path = path_join(arena, login_folder_path(arena), "seed");
	auto_fd int fd = open_or_create(arena, "seed", err);
	struct bytes text;

	TRY(fd);
	if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
		return err_set(err, errno, "lock %s", path);
	TRY(file_read_fd(arena, fd, path, 1024, &text, err));
	*seed = text_after(text.data, SEED_VERSION);
	if (*seed && strlen(*seed) == 2 * GIT_SHA256_LEN)
		return 0;
	if (text.len)
		return err_msg(err, EPROTO, "%s is damaged, or a newer hedgerow wrote it", path);
	TRY(seed_make(arena, seed, err));
	const char *line = arena_printf(arena, SEED_VERSION "%s", *seed);
	int r = fd_write_all(fd, line, strlen(line));

	return r < 0 || fdatasync(fd) < 0 ? err_set(err, r < 0 ? -r : errno, "write %s", path) : 0;
}

static const char *sorted(struct arena *arena, const struct strlist *list)
{
	struct strlist copy = strlist_copy(arena, list);

	strlist_sort(&copy);
	return strlist_join(arena, &copy, " ");
}

const char *login_store_name(struct arena *arena, const struct login *login)
{
	const char *binding = arena_printf(arena, "%s\n%s\n%s", sorted(arena, &login->token_urls),
					   sorted(arena, &login->key_urls), sorted(arena, &login->hosts));

	return arena_printf(arena, "%s.%s", login->name, derive_hex(arena, login->name, binding, 32));
}

int login_store_open(struct arena *arena, const struct login *login, struct err *err)
{
	return open_or_create(arena, login_store_name(arena, login), err);
}
