#include "runtime/hostfs/git_files.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/unread.h"
#include "spec/git/index.h"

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
	void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	/* Here ENODEV means no dead mount, but one that cannot map files. */
	if (data == MAP_FAILED)
		return size ? unread_note(errno == ENODEV ? ENOTSUP : errno, path) : -EBADMSG;
	struct strlist found = { 0 };
	bool whole = git_index_links(arena, (struct bytes){ data, size }, hash_len, &found);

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
