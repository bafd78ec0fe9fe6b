#include "netns/audit/file.h"

#include <sys/stat.h>

#include "base/arena.h"
#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/text.h"

enum {
	LOG_FLAGS = O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC
};

static bool names_descriptor(const char *path)
{
	return streq(path, "/dev/stdout") || streq(path, "/dev/stderr") || text_after(path, "/dev/fd/") ||
	       text_after(path, "/proc/self/fd/");
}

/* The system's own links, such as /home to /var/home, belong to whoever owns the root folder. */
static bool is_system_link(int dir, const char *name)
{
	struct stat link, root, parent;

	if (fstatat(dir, name, &link, AT_SYMLINK_NOFOLLOW) < 0 || stat("/", &root) < 0 ||
	    fstat(dir, &parent) < 0)
		return false;
	/* What root starts writes root's files too, but has no workspace at the top or in /var. */
	return link.st_uid == root.st_uid &&
	       (link.st_uid != geteuid() || parent.st_ino == root.st_ino || streq(name, "run"));
}

static int open_step(int dir, const char *name, int flags)
{
	int fd = open_no_links(dir, name, flags, flags & O_CREAT ? 0600 : 0);

	if (fd != -ELOOP || flags & O_CREAT || !is_system_link(dir, name))
		return fd;
	fd = openat(dir, name, flags);
	return fd < 0 ? -errno : fd;
}

static int open_stepwise(const char *path)
{
	auto_arena struct arena arena = { 0 };
	char *rest = arena_strdup(&arena, path);
	auto_fd int dir = open(path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC);

	if (dir < 0)
		return -errno;
	for (;;) {
		const char *name = strsep(&rest, "/");
		int next = open_step(dir, *name ? name : ".",
				     rest ? O_PATH | O_DIRECTORY | O_CLOEXEC : LOG_FLAGS);

		if (next < 0 || !rest)
			return next;
		close(dir);
		dir = next;
	}
}

int audit_file_open(const char *path, struct err *err)
{
	int fd;

	if (names_descriptor(path))
		fd = (fd = open(path, LOG_FLAGS, 0600)) < 0 ? -errno : fd;
	else
		fd = open_stepwise(path);
	if (fd == -ENXIO) {
		err_msg(err, ENXIO, "the audit log %s is a socket, or a pipe that nothing reads", path);
		return err_remedy(err, "name a file, or a pipe that has a reader");
	}
	if (fd != -ELOOP)
		return fd < 0 ? err_set(err, -fd, "open the audit log %s", path) : fd;
	err_msg(err, ELOOP, "the audit log's path %s goes through a symbolic link", path);
	return err_remedy(err, "give the real path");
}
