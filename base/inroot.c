#include "base/inroot.h"

#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/path.h"

enum {
	RACES_MAX = 4096,
	LINKS_MAX = 40
};

static int open_how(int dir, const char *path, int flags, mode_t mode, unsigned resolve)
{
	struct open_how how = {
		.flags = (unsigned)(flags | O_CLOEXEC),
		.mode = flags & O_CREAT ? mode : 0,
		.resolve = resolve,
	};

	/* A rename or mount anywhere on the machine during a ".." step gives EAGAIN. */
	for (int i = 0; i < RACES_MAX; i++) {
		int fd = (int)syscall(SYS_openat2, dir, path, &how, sizeof(how));

		if (fd >= 0 || errno != EAGAIN)
			return fd >= 0 ? fd : -errno;
	}
	return -EAGAIN;
}

int inroot_open(int root, const char *path, int flags, mode_t mode)
{
	return open_how(root, *path ? path : "/", flags, mode, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

int open_no_magic(int dir, const char *path, int flags)
{
	return open_how(dir, path, flags, 0, RESOLVE_NO_MAGICLINKS);
}

int open_no_links(int dir, const char *path, int flags, mode_t mode)
{
	return open_how(dir, path, flags, mode, RESOLVE_NO_SYMLINKS);
}

int folder_ensure_no_links(const char *path, mode_t mode)
{
	auto_arena struct arena arena = { 0 };
	int fd = open_no_links(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);

	if (fd != -ENOENT || *path != '/')
		return fd;
	auto_fd int parent = folder_ensure_no_links(path_parent(&arena, path), mode);

	if (parent < 0 || (mkdirat(parent, basename(path), mode) < 0 && errno != EEXIST))
		return -errno;
	return open_no_links(parent, basename(path), O_PATH | O_DIRECTORY, 0);
}

static int ensure(struct arena *arena, int root, const char *path, bool folder, int *links)
{
	int fd = inroot_open(root, path, O_PATH, 0);

	if (fd != -ENOENT || !*path)
		return fd;
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	const char *above = arena_copy(arena, path, slash ? (size_t)(slash - path) : 0);
	auto_fd int parent = ensure(arena, root, above, true, links);

	if (parent < 0 || !*name)
		return fd_take(&parent);
	if ((folder ? mkdirat(parent, name, 0755) : mknodat(parent, name, S_IFREG | 0644, 0)) == 0)
		return inroot_open(root, path, O_PATH, 0);
	if (errno != EEXIST)
		return -errno;

	/* The name is a dangling link: create what it points to. */
	char *target = arena_alloc(arena, PATH_MAX);

	if (readlinkat(parent, name, target, PATH_MAX - 1) < 0)
		return inroot_open(root, path, O_PATH, 0);
	if (++*links > LINKS_MAX)
		return -ELOOP;
	return ensure(arena, root, *target == '/' ? target : path_join(arena, above, target), folder, links);
}

int inroot_ensure(int root, const char *path, bool folder)
{
	auto_arena struct arena arena = { 0 };
	int links = 0;

	return ensure(&arena, root, path, folder, &links);
}
