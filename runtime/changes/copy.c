#include "runtime/changes/copy.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/err.h"
#include "base/fd.h"
#include "base/text.h"

struct budget {
	long bytes, entries, levels;
};

static int copy_entry(int from, const char *name, int to, const char *new_name, struct budget *left);

static int copy_link(int link, int to, const char *new_name)
{
	char target[PATH_MAX] = "";

	return readlinkat(link, "", target, sizeof(target) - 1) < 0 || symlinkat(target, to, new_name) < 0
		       ? -errno
		       : 0;
}

static int copy_file(int file, int to, const char *new_name, struct budget *left)
{
	auto_fd int in = open(fd_path(file).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	auto_fd int out = in < 0 ? -1 : openat(to, new_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t sent = out < 0 ? -1 : 1;

	while (sent > 0 && left->bytes >= 0) {
		sent = sendfile(out, in, NULL, (size_t)left->bytes + 1);
		left->bytes -= sent > 0 ? sent : 0;
	}
	return sent < 0 ? -errno : left->bytes < 0 ? -EFBIG : 0;
}

static int copy_folder(int folder, int to, const char *new_name, struct budget *left)
{
	auto_dir DIR *entries = opendir(fd_path(folder).text);

	if (!entries || mkdirat(to, new_name, 0700) < 0)
		return -errno;
	auto_fd int copy = openat(to, new_name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (copy < 0)
		return -errno;
	left->levels--;
	for (const struct dirent *entry; errno = 0, (entry = readdir(entries));)
		if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
			TRY(copy_entry(folder, entry->d_name, copy, entry->d_name, left));
	left->levels++;
	return -errno;
}

static int copy_entry(int from, const char *name, int to, const char *new_name, struct budget *left)
{
	auto_fd int fd = openat(from, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0)
		return -errno;
	if (--left->entries < 0 || left->levels < 0)
		return -EFBIG;
	if (S_ISLNK(about.st_mode))
		return copy_link(fd, to, new_name);
	if (S_ISDIR(about.st_mode))
		return copy_folder(fd, to, new_name, left);
	return S_ISREG(about.st_mode) ? copy_file(fd, to, new_name, left) : 0;
}

int copy_tree(int from, const char *name, int to, const char *new_name)
{
	return copy_entry(from, name, to, new_name, &(struct budget){ 64 << 20, 10000, 32 });
}
