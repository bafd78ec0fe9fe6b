#include "base/dir.h"

#include <limits.h>
#include <sys/sendfile.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/text.h"

enum {
	CHUNK_MAX = 1 << 30
};

/* ENOENT: the folder has been removed, and so was empty. */
int dir_read(DIR *stream, const struct dirent **entry)
{
	do {
		errno = 0;
		*entry = readdir(stream);
	} while (*entry && (streq((*entry)->d_name, ".") || streq((*entry)->d_name, "..")));
	return *entry ? 1 : errno == ENOENT ? 0 : -errno;
}

/* Without a stream, `folder` is the error. fdopendir takes two more system calls than opendir. */
struct dir_entry dir_begin(int dir, const char *path, int flags)
{
	bool plain = dir == AT_FDCWD && !flags;
	auto_fd int fd = plain ? -1 : openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags);
	DIR *stream = plain ? opendir(path) : fd < 0 ? NULL : fdopendir(fd);

	if (!stream)
		return (struct dir_entry){ .folder = err_negative(errno) };
	fd_take(&fd);
	return (struct dir_entry){ .folder = dirfd(stream), .stream = stream };
}

int dir_step(struct dir_entry *entry)
{
	const struct dirent *found = NULL;
	int r = entry->stream ? dir_read(entry->stream, &found) : entry->folder;

	if (found) {
		entry->name = found->d_name;
		entry->type = found->d_type;
	}
	return r;
}

void dir_end(struct dir_entry *entry)
{
	cleanup_dir(&entry->stream);
}

int dir_list(struct arena *arena, const char *path, struct strlist *names, struct err *err)
{
	int r;

	dir_each(entry, AT_FDCWD, path, 0, r)
		vec_push(arena, names, arena_strdup(arena, entry.name));
	return r < 0 && r != -ENOENT ? err_set(err, -r, "list %s", path) : 0;
}

static int copy_entry(int from, const char *name, int to, const char *new_name, struct copy_rules *left);

static int copy_link(int link, int to, const char *new_name)
{
	char target[PATH_MAX] = "";

	if (readlinkat(link, "", target, sizeof(target) - 1) < 0 || symlinkat(target, to, new_name) < 0)
		return -errno;
	return 0;
}

/* copy_file_range shares blocks where it can. It refuses many pairs of file systems, or gives a false end. */
static int copy_bytes(int in, int out, struct copy_rules *left)
{
	for (bool sharing = true; left->bytes >= 0;) {
		size_t most = left->bytes < CHUNK_MAX ? (size_t)left->bytes + 1 : CHUNK_MAX;
		ssize_t done = sharing ? copy_file_range(in, NULL, out, NULL, most, 0)
				       : sendfile(out, in, NULL, most);

		if (done > 0)
			left->bytes -= done;
		else if (sharing)
			sharing = false;
		else
			return done < 0 ? -errno : 0;
	}
	return -EFBIG;
}

static int copy_file(int file, int to, const char *new_name, struct copy_rules *left)
{
	auto_fd int in = open(fd_path(file).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	auto_fd int out = in < 0 ? -1 : openat(to, new_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return out < 0 ? -errno : copy_bytes(in, out, left);
}

static int copy_content(int from, int to, struct copy_rules *left)
{
	int r;

	if (--left->levels < 0)
		return -ENAMETOOLONG;
	dir_each(entry, from, ".", 0, r)
		TRY(copy_entry(from, entry.name, to, entry.name, left));
	left->levels++;
	return r;
}

static int copy_folder(int folder, int to, const char *new_name, struct copy_rules *left)
{
	if (mkdirat(to, new_name, 0700) < 0)
		return -errno;
	auto_fd int copy = openat(to, new_name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return copy < 0 ? -errno : copy_content(folder, copy, left);
}

static int copy_owner_and_mode(const struct stat *about, int to, const char *new_name)
{
	/* EINVAL: the owner has no id here. */
	if (fchownat(to, new_name, about->st_uid, about->st_gid, AT_SYMLINK_NOFOLLOW) < 0 && errno != EINVAL)
		return -errno;
	return S_ISLNK(about->st_mode) || fchmodat(to, new_name, about->st_mode & 07777, 0) == 0 ? 0 : -errno;
}

static int copy_entry(int from, const char *name, int to, const char *new_name, struct copy_rules *left)
{
	auto_fd int fd = openat(from, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0)
		return -errno;
	if (--left->entries < 0)
		return -EFBIG;
	if (S_ISLNK(about.st_mode))
		TRY(copy_link(fd, to, new_name));
	else if (S_ISDIR(about.st_mode))
		TRY(copy_folder(fd, to, new_name, left));
	else if (S_ISREG(about.st_mode))
		TRY(copy_file(fd, to, new_name, left));
	else
		return 0;
	return left->exact ? copy_owner_and_mode(&about, to, new_name) : 0;
}

int tree_copy(int from, const char *name, int to, const char *new_name, struct copy_rules rules)
{
	return copy_entry(from, name, to, new_name, &rules);
}

int tree_copy_content(int from, int to, struct copy_rules rules)
{
	return copy_content(from, to, &rules);
}
