/* The "tmpcopyup" option: a new tmpfs starts with what its mount point held. */
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/sandbox/mounts.h"

enum {
	DEPTH_MAX = 128
};

/* These return -1 and set errno on failure. */
static int copy_folder(int from, int to, unsigned depth);

static int copy_file(int from, int to, const char *name)
{
	auto_fd int source = openat(from, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	auto_fd int copy = source < 0 ? -1 : openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t sent = copy < 0 ? -1 : 1;

	while (sent > 0)
		sent = sendfile(copy, source, NULL, 1 << 30);
	return (int)sent;
}

static int copy_link(int from, int to, const char *name)
{
	char target[PATH_MAX] = "";

	return readlinkat(from, name, target, sizeof(target) - 1) < 0 ? -1 : symlinkat(target, to, name);
}

static int copy_subfolder(int from, int to, const char *name, unsigned depth)
{
	auto_fd int source = openat(from, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	auto_fd int copy =
		source < 0 || mkdirat(to, name, 0700) < 0 ? -1 : openat(to, name, O_PATH | O_CLOEXEC);

	return copy < 0 ? -1 : copy_folder(source, copy, depth + 1);
}

static int copy_entry(int from, int to, const char *name, unsigned depth)
{
	struct stat about;

	if (fstatat(from, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (!S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode) && !S_ISLNK(about.st_mode))
		return 0;
	int r = S_ISREG(about.st_mode)	 ? copy_file(from, to, name)
		: S_ISLNK(about.st_mode) ? copy_link(from, to, name)
					 : copy_subfolder(from, to, name, depth);

	/* EINVAL: the owner has no id here. */
	if (r < 0 ||
	    (fchownat(to, name, about.st_uid, about.st_gid, AT_SYMLINK_NOFOLLOW) < 0 && errno != EINVAL))
		return -1;
	return S_ISLNK(about.st_mode) ? 0 : fchmodat(to, name, about.st_mode & 07777, 0);
}

static int copy_folder(int from, int to, unsigned depth)
{
	auto_fd int fd = openat(from, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	auto_dir DIR *entries = fd < 0 ? NULL : fdopendir(fd);

	if (!entries)
		return -1;
	fd_take(&fd);
	if (depth > DEPTH_MAX) {
		errno = ENAMETOOLONG;
		return -1;
	}
	for (;;) {
		errno = 0;
		const struct dirent *entry = readdir(entries);

		if (!entry)
			return errno ? -1 : 0;
		if (!streq(entry->d_name, ".") && !streq(entry->d_name, "..") &&
		    copy_entry(from, to, entry->d_name, depth) < 0)
			return -1;
	}
}

int copy_up(int from, int to, struct err *err)
{
	return copy_folder(from, to, 0) < 0 ? err_set(err, errno, "copy what the folder held") : 0;
}
