#include "runtime/hostfs/git_files.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/hostfs/unread.h"

enum {
	INDEX_MAX = 1 << 30
};

bool git_files_may_shrink;

/* The type comes first, as even opening a device can do things. */
static int open_regular(const char *path, size_t *size)
{
	struct stat about;

	if (stat(path, &about) < 0)
		return unread_note_needing(errno, path, S_IRUSR);
	if (!S_ISREG(about.st_mode))
		return -EINVAL;
	auto_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &about) < 0)
		return unread_note_needing(errno, path, S_IRUSR);
	*size = (size_t)about.st_size;
	return S_ISREG(about.st_mode) ? fd_take(&fd) : -EINVAL;
}

int git_read_file(struct arena *arena, const char *path, struct bytes *content)
{
	size_t size = 0;
	auto_fd int fd = open_regular(path, &size);
	struct err unused;

	if (fd < 0)
		return fd_take(&fd);
	int r = size > GIT_CONFIG_MAX ? -EFBIG
				      : file_read_fd(arena, fd, path, GIT_CONFIG_MAX, content, &unused);

	if (r < 0)
		unread_note(-r, path);
	return r;
}

struct pairlist git_read_config(struct arena *arena, const char *path)
{
	struct pairlist entries = { 0 };
	struct bytes text;

	if (git_read_file(arena, path, &text) == 0)
		git_config_parse(arena, text, &entries);
	return entries;
}

const char *git_read_pointer(struct arena *arena, const char *path, const char *prefix)
{
	struct bytes text;

	if (git_read_file(arena, path, &text) < 0)
		return NULL;
	while (text.len && (text.data[text.len - 1] == '\n' || text.data[text.len - 1] == '\r'))
		text.len--;
	const char *target = text_after(arena_copy(arena, text.data, text.len), prefix);

	if (!target || !*target)
		return NULL;
	return path_from(arena, path_parent(arena, path), target);
}

static bool holds(struct arena *arena, const char *dir, const char *name)
{
	struct stat about;

	if (lstat(path_join(arena, dir, name), &about) == 0)
		return true;
	unread_note_needing(errno, dir, S_IXUSR);
	return false;
}

bool git_is_repository(struct arena *arena, const char *dir)
{
	return holds(arena, dir, "HEAD") && (holds(arena, dir, "objects") || holds(arena, dir, "commondir"));
}

struct strlist git_list_folder(struct arena *arena, const char *folder)
{
	auto_dir DIR *entries = unread_open_folder(folder);
	struct strlist paths = { 0 };

	for (const struct dirent *entry; (entry = unread_next_entry(entries, folder));)
		vec_push(arena, &paths, path_join(arena, folder, entry->d_name));
	return paths;
}

/* An index can be tens of megabytes, and is read at every start. */
static int read_index(struct arena *arena, const char *path, size_t hash_len, struct strlist *paths)
{
	size_t size = 0;
	auto_fd int fd = open_regular(path, &size);

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd_take(&fd);
	bool copy = git_files_may_shrink;

	if (copy && size > INDEX_MAX)
		return -EBADMSG;
	void *data =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | (copy ? MAP_ANONYMOUS : 0), fd, 0);

	/* Here ENODEV means no dead mount, but one that cannot map files. */
	if (data == MAP_FAILED)
		return size ? unread_note(errno == ENODEV ? ENOTSUP : errno, path) : -EBADMSG;
	struct strlist found = { 0 };
	bool whole = (!copy || read(fd, data, size) >= 0) &&
		     git_index_links(arena, (struct bytes){ data, size }, hash_len, &found);

	munmap(data, size);
	/* The older halves of a split index stay for weeks, and repeat the same paths. */
	vec_each(each, &found) {
		if (strlist_has(paths, *each))
			continue;
		if (paths->len == GIT_LINKS_MAX)
			return -EBADMSG;
		vec_push(arena, paths, *each);
	}
	return whole ? 0 : -EBADMSG;
}

int git_read_submodules(struct arena *arena, const char *dir, const struct pairlist *config,
			struct strlist *paths)
{
	const char *format = pairlist_get(config, "extensions.objectformat");
	size_t hash_len = format && streq(format, "sha256") ? GIT_SHA256_LEN : GIT_SHA1_LEN;
	struct strlist entries = git_list_folder(arena, dir);
	int r = read_index(arena, path_join(arena, dir, "index"), hash_len, paths);

	vec_each(entry, &entries)
		if (text_after(strrchr(*entry, '/'), "/sharedindex."))
			r = read_index(arena, *entry, hash_len, paths) ?: r;
	return r;
}

size_t git_hash_len(struct arena *arena, const char *dir)
{
	const char *common = git_read_pointer(arena, path_join(arena, dir, "commondir"), "");
	struct pairlist config = git_read_config(arena, path_join(arena, common ?: dir, "config"));

	return streq(pairlist_get(&config, "extensions.objectformat") ?: "", "sha256") ? GIT_SHA256_LEN
										       : GIT_SHA1_LEN;
}

int git_read_index(struct arena *arena, const char *dir, struct git_index *index)
{
	auto_fd int fd =
		open_no_links(AT_FDCWD, path_join(arena, dir, "index"), O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	*index = (struct git_index){ dir, .hash_len = git_hash_len(arena, dir) };
	TRY(fd);
	if (fstat(fd, &index->about) < 0)
		return -errno;
	if (!S_ISREG(index->about.st_mode) || index->about.st_size > INDEX_MAX)
		return -EFBIG;
	char *data = arena_alloc(arena, (size_t)index->about.st_size + 1);
	ssize_t got = read(fd, data, (size_t)index->about.st_size);

	index->content = (struct bytes){ data, (size_t)index->about.st_size };
	return got == index->about.st_size ? 0 : got < 0 ? -errno : -EAGAIN;
}

/* git takes a file that is as new as the index for one that may have changed, so the time must stay. */
static int write_draft(int dir, const char *draft, struct bytes content, const struct stat *about)
{
	auto_fd int fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	TRY(fd < 0 ? -errno : fd_write_all(fd, content.data, content.len));
	(void)!fchown(fd, about->st_uid, about->st_gid);
	return fchmod(fd, about->st_mode & 0666) < 0 ||
			       futimens(fd, (struct timespec[]){ about->st_atim, about->st_mtim }) < 0
		       ? -errno
		       : 0;
}

/* git gives up if it finds the lock taken, so we take it only once the new index is written. */
int git_mark_index(struct arena *arena, const struct git_index *index, const struct git_entries *entries)
{
	struct bytes marked = git_index_mark(arena, index->content, index->hash_len, entries);
	const char *draft = arena_printf(arena, "index.hedgerow-%d", getpid());
	auto_fd int dir = open_no_links(AT_FDCWD, index->dir, O_PATH | O_DIRECTORY, 0);
	struct stat now;

	TRY(marked.data ? dir : -EBADMSG);
	unlinkat(dir, draft, 0);
	int r = write_draft(dir, draft, marked, &index->about);

	if (r == 0 && linkat(dir, draft, dir, "index.lock", 0) < 0) {
		r = errno == EEXIST ? -EAGAIN : -errno;
	} else if (r == 0) {
		bool same = fstatat(dir, "index", &now, AT_SYMLINK_NOFOLLOW) == 0 &&
			    same_file(&now, &index->about) &&
			    time_order(now.st_ctim, index->about.st_ctim) == 0;

		r = !same ? -EAGAIN : renameat(dir, "index.lock", dir, "index") < 0 ? -errno : 0;
		if (r < 0)
			unlinkat(dir, "index.lock", 0);
	}
	unlinkat(dir, draft, 0);
	return r;
}
