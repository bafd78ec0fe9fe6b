#include "base/file.h"
#include "base/dir.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/path.h"

int file_read_fd(struct arena *arena, int fd, const char *name, size_t limit, struct bytes *out,
		 struct err *err)
{
	size_t len = 0, cap = 4095;
	char *data = arena_alloc(arena, cap + 1);

	for (;;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, data + len, cap - len));

		if (got < 0)
			return err_set(err, errno, "read %s", name);
		if (got == 0)
			break;
		len += (size_t)got;
		if (len > limit)
			return err_msg(err, EFBIG, "%s is larger than the limit of %zu bytes", name, limit);
		if (len == cap) {
			cap = cap < limit / 2 ? cap * 2 : limit + 1;
			data = memcpy(arena_alloc(arena, cap + 1), data, len);
		}
	}
	arena_trim(arena, data, cap + 1, len + 1);
	*out = (struct bytes){ data, len };
	return 0;
}

int file_read(struct arena *arena, int dir, const char *path, size_t limit, struct bytes *out,
	      struct err *err)
{
	auto_fd int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return err_set(err, errno, "read %s", path);
	return file_read_fd(arena, fd, path, limit, out, err);
}

int file_check_dots(const char *path, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct stat opened, written;

	if (!strstr(path, "/../"))
		return 0;
	auto_free char *cwd = path[0] == '/' ? NULL : getcwd(NULL, 0);

	if (path[0] != '/' && !cwd)
		return err_set(err, errno, "find the current folder");
	const char *plain = path_absolute(&arena, cwd, path);

	if (stat(path, &opened) < 0 || stat(plain, &written) < 0 || same_file(&opened, &written))
		return 0;
	err_msg(err, ELOOP, "%s is not %s, since its '..' follows a link", path, plain);
	return err_remedy(err, "name the file without '..'");
}

int file_poke(int dir, const char *path, const char *text, struct err *err)
{
	auto_fd int fd = openat(dir, path, O_WRONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		return err_set(err, errno, "write to %s", path);
	return 0;
}

int file_create(int dir, const char *path, struct bytes content, mode_t mode, struct err *err)
{
	auto_fd int fd = openat(dir, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0)
		return err_set(err, errno, "create %s", path);
	int r = fd_write_all(fd, content.data, content.len);

	if (r < 0) {
		unlinkat(dir, path, 0);
		return err_set(err, -r, "write %s", path);
	}
	return 0;
}

int file_replace(int dir, const char *path, struct bytes content, mode_t mode, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *draft = arena_printf(&arena, "%s.%d.new", path, gettid());

	unlinkat(dir, draft, 0);
	TRY(file_create(dir, draft, content, mode, err));
	if (renameat(dir, draft, dir, path) == 0)
		return 0;
	int r = err_set(err, errno, "replace %s", path);

	unlinkat(dir, draft, 0);
	return r;
}

int file_in_memory(struct bytes content)
{
	auto_fd int fd = memfd_create("hedgerow", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	TRY(fd_write_all(fd, content.data, content.len));
	return lseek(fd, 0, SEEK_SET) < 0 ? -errno : fd_take(&fd);
}

int dir_create(int dir, const char *path, mode_t mode, struct err *err)
{
	if (mkdirat(dir, path, mode) == 0 || errno == EEXIST)
		return 0;
	const char *slash = strrchr(path, '/');

	if (errno == ENOENT && slash && slash > path) {
		auto_arena struct arena arena = { 0 };

		TRY(dir_create(dir, arena_copy(&arena, path, (size_t)(slash - path)), mode, err));
		if (mkdirat(dir, path, mode) == 0 || errno == EEXIST)
			return 0;
	}
	return err_set(err, errno, "create the folder %s", path);
}

static int remove_entry(int dir, const char *name)
{
	if (unlinkat(dir, name, 0) == 0 || (errno == EISDIR && unlinkat(dir, name, AT_REMOVEDIR) == 0))
		return 0;
	return errno == ENOENT ? 0 : -errno;
}

enum {
	DEPTH_MAX = 64
};

/* A folder deeper than DEPTH_MAX moves up into TOP, so any depth takes a bounded stack and few descriptors.
 */
static int empty_folder(int dir, const char *name, int top, unsigned depth, unsigned *moved)
{
	auto_fd int fd = openat(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	char flat[48];
	int r;

	if (fd < 0)
		return -errno;
	chmod(fd_path(fd).text, 0700);
	if (depth > DEPTH_MAX) {
		snprintf(flat, sizeof(flat), ".deep.%d.%u", getpid(), ++*moved);
		return renameat(dir, name, top, flat) < 0 ? -errno : 0;
	}
	dir_each(entry, fd, ".", 0, r) {
		fd_close(&fd); /* one descriptor for each level */
		int removed = remove_entry(entry.folder, entry.name);

		if (removed == -ENOTEMPTY) {
			TRY(empty_folder(entry.folder, entry.name, depth ? top : entry.folder, depth + 1,
					 moved));
			removed = remove_entry(entry.folder, entry.name);
		}
		TRY(removed);
	}
	return r;
}

int tree_remove(int dir, const char *name, struct err *err)
{
	unsigned moved = 0, before = UINT_MAX;
	int r;

	while ((r = remove_entry(dir, name)) == -ENOTEMPTY && before != moved) {
		before = moved;
		r = empty_folder(dir, name, -1, 0, &moved);
		if (r < 0)
			break;
	}
	return r < 0 ? err_set(err, -r, "remove %s", name) : 0;
}
