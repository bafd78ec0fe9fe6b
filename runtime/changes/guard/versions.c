/* The content of a protected path, in memory. The command may be changing it meanwhile. */
#include "base/cleanup.h"
#include "base/dir.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/changes/guard/internal.h"

enum {
	ENTRIES_MAX = 5000,
	BYTES_MAX = 32 << 20,
	LEVELS_MAX = 32
};

struct reading {
	struct guard *guard;
	struct watched *watched;
	struct versions *tree;
	size_t entries, bytes;
};

/* The kernel grants a read lease only on a file that nobody has open for writing. */
bool is_being_written(int fd)
{
	if (fd >= 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0)
		fcntl(fd, F_SETLEASE, F_UNLCK);
	else if (fd >= 0)
		return errno == EAGAIN;
	return false;
}

static int read_file(struct reading *in, int dir, const char *name, struct version *version)
{
	auto_fd int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat about;
	struct err err;

	if (fd < 0 || fstat(fd, &about) < 0)
		return -errno;
	*version = (struct version){ version->name, about.st_mode, { "" }, about.st_ctim };
	if (!S_ISREG(about.st_mode))
		return 0;
	if (!*version->name && in->watched->plan.path) {
		fd_close(&in->watched->file);
		in->watched->file = fcntl(fd, F_DUPFD_CLOEXEC, 3);
		watch_also(in->guard, in->watched, fd, false);
	}
	bool on_host = in->watched->shadow < 0 || !*version->name;

	if (on_host && about.st_nlink > 1 && in->watched->plan.path) {
		in->watched->linked = true;
		watch_also(in->guard, in->watched, fd, false);
	}
	version->being_written = on_host && is_being_written(fd);
	TRY(file_read_fd(&in->tree->arena, fd, name, BYTES_MAX - in->bytes, &version->content, &err));
	in->bytes += version->content.len;
	/* A write since the first look must not pass for one that an earlier permit covers. */
	if (fstat(fd, &about) < 0)
		return -errno;
	version->changed = about.st_ctim;
	return 0;
}

static int read_link(struct reading *in, int dir, const char *name, struct version *version)
{
	char target[PATH_MAX];
	ssize_t len = readlinkat(dir, name, target, sizeof(target) - 1);

	if (len < 0)
		return -errno;
	version->content = (struct bytes){ arena_copy(&in->tree->arena, target, (size_t)len), (size_t)len };
	return 0;
}

/* Such a place has a mount of its own, or is hidden. */
static bool has_own_rule(const struct reading *in, const char *inner)
{
	if (!*inner || !in->watched->plan.path ||
	    !view_below(&in->guard->files->view, in->watched->plan.path).len)
		return false;
	const char *path = path_join(&in->tree->arena, in->watched->plan.path, inner);
	const struct place *place = view_lookup(&in->guard->files->view, path);

	return !path_within(in->watched->plan.path, place->path) &&
	       (place->mounted || place->content || !access_shows_host(place->access));
}

static int read_entry(struct reading *in, int dir, const char *name, const char *inner, int level);

static int read_folder(struct reading *in, int dir, const char *name, const char *inner, int level)
{
	auto_fd int fd = openat(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	size_t before = in->entries;
	int r;

	if (fd < 0 || level == LEVELS_MAX)
		return fd < 0 ? -errno : -EFBIG;
	if (in->watched->plan.path)
		watch_also(in->guard, in->watched, fd, true);
	dir_each(entry, fd, ".", 0, r)
		TRY(read_entry(in, fd, entry.name, arena_printf(&in->tree->arena, "%s/%s", inner, entry.name),
			       level + 1));
	if (*inner && in->entries == before)
		vec_push(&in->tree->arena, &in->tree->empty, inner);
	return r;
}

static int read_entry(struct reading *in, int dir, const char *name, const char *inner, int level)
{
	struct stat about;

	if (has_own_rule(in, inner))
		return 0;
	if (fstatat(dir, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -errno;
	struct version version = { inner, about.st_mode, { "" }, about.st_ctim };

	if (!*inner) {
		in->tree->folder = S_ISDIR(about.st_mode);
		in->tree->changed = about.st_ctim;
	}
	int r = ++in->entries > ENTRIES_MAX ? -EFBIG
		: S_ISDIR(about.st_mode)    ? read_folder(in, dir, name, inner, level)
		: S_ISLNK(about.st_mode)    ? read_link(in, dir, name, &version)
		: S_ISREG(about.st_mode)    ? read_file(in, dir, name, &version)
					    : 0;

	/* An IDE may keep a socket there, of which a shadow can have no copy. */
	if (r == 0 && !S_ISDIR(version.mode) &&
	    (S_ISREG(version.mode) || S_ISLNK(version.mode) ||
	     (in->watched->shadow < 0 && !S_ISSOCK(version.mode))))
		vec_push(&in->tree->arena, &in->tree->files, version);
	return r == -ENOENT ? 0 : r;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct version *)a)->name, ((const struct version *)b)->name);
}

int versions_read(struct guard *guard, struct watched *watched, struct side side, struct versions *tree)
{
	versions_free(tree);
	if (side.dir < 0)
		return side.dir == -ENOENT || side.dir == -ENOTDIR ? 0 : side.dir;
	TRY(read_entry(&(struct reading){ guard, watched, tree }, side.dir, side.name, "", 0));
	if (tree->files.len)
		qsort(tree->files.items, tree->files.len, sizeof(struct version), by_name);
	return 0;
}

int versions_read_file(struct guard *guard, struct watched *watched, struct side side, struct versions *tree)
{
	struct stat about;

	if (side.dir >= 0 && fstatat(side.dir, side.name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISDIR(about.st_mode))
		return -EISDIR;
	TRY(versions_read(guard, watched, side, tree));
	return tree->folder ? -EISDIR : 0;
}

void versions_free(struct versions *tree)
{
	arena_free(&tree->arena);
	*tree = (struct versions){ 0 };
}

const struct version *versions_find(const struct versions *tree, const char *name)
{
	static const struct version absent = { "", 0, { "" } };
	const struct version *found = tree->files.len ? bsearch(&(struct version){ name }, tree->files.items,
								tree->files.len, sizeof(absent), by_name)
						      : NULL;

	return found ?: &absent;
}

void versions_add(struct versions *tree, const char *name, const struct version *version)
{
	struct version copy = { arena_strdup(&tree->arena, name),
				version->mode,
				{ arena_copy(&tree->arena, version->content.data, version->content.len),
				  version->content.len },
				version->changed,
				.unlinked = version->unlinked };

	if (version->mode)
		vec_push(&tree->arena, &tree->files, copy);
}

bool version_same(const struct version *a, const struct version *b)
{
	return !((a->mode ^ b->mode) & (S_IFMT | S_IXUSR)) && a->content.len == b->content.len &&
	       memcmp(a->content.data, b->content.data, a->content.len) == 0;
}

static void inherit_owner(int dir, const char *name)
{
	struct stat about;

	if (fstat(dir, &about) == 0 && about.st_uid != geteuid())
		(void)!fchownat(dir, name, about.st_uid, about.st_gid, AT_SYMLINK_NOFOLLOW);
}

static int open_folder(struct arena *arena, int top, const char *path, bool create)
{
	int fd = open_no_links(top, path, O_PATH | O_DIRECTORY, 0);
	const char *slash = strrchr(path, '/');

	if (fd != -ENOENT || !create || !slash)
		return fd;
	auto_fd int dir = open_folder(arena, top, path_parent(arena, path), true);

	TRY(dir);
	if (mkdirat(dir, slash + 1, 0777) == 0)
		inherit_owner(dir, slash + 1);
	return open_no_links(dir, slash + 1, O_PATH | O_DIRECTORY, 0);
}

int versions_make_empty(const struct versions *tree, int dir)
{
	auto_arena struct arena arena = { 0 };

	vec_each(name, &tree->empty) {
		auto_fd int folder = open_folder(&arena, dir, arena_printf(&arena, ".%s", *name), true);

		TRY(folder);
	}
	return 0;
}

static int make_draft(int dir, const char *draft, const struct version *version)
{
	if (S_ISLNK(version->mode))
		return symlinkat(version->content.data, dir, draft) < 0 ? -errno : 0;
	auto_fd int fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	TRY(fd < 0 ? -errno : fd_write_all(fd, version->content.data, version->content.len));
	return fchmod(fd, version->mode & 0777) < 0 ? -errno : 0;
}

/* As git does, so that a file can take the place of a folder. */
void versions_prune(struct arena *arena, struct side side, const char *name)
{
	for (const char *folder = path_parent(arena, name); *name && !streq(folder, "/");
	     folder = path_parent(arena, folder)) {
		auto_fd int dir = open_folder(
			arena, side.dir, arena_printf(arena, "./%s%s", side.name, path_parent(arena, folder)),
			false);

		if (dir < 0 || unlinkat(dir, strrchr(folder, '/') + 1, AT_REMOVEDIR) < 0)
			return;
	}
}

int version_write(struct side side, const char *name, const struct version *version)
{
	auto_arena struct arena arena = { 0 };
	const char *path = arena_printf(&arena, "./%s%s", side.name, name), *last = strrchr(path, '/') + 1;
	bool present = S_ISREG(version->mode) || S_ISLNK(version->mode);
	auto_fd int dir = open_folder(&arena, side.dir, path_parent(&arena, path), present);
	const char *draft = arena_printf(&arena, ".hedgerow-%d-%jx", getpid(), (uintmax_t)now_ms());

	if (!present) {
		int r = dir < 0 ? dir : unlinkat(dir, last, 0) < 0 ? -errno : 0;

		versions_prune(&arena, side, name);
		return r == -ENOENT ? 0 : r;
	}
	TRY(dir);
	int r = make_draft(dir, draft, version);

	if (r == 0) {
		inherit_owner(dir, draft);
		if (renameat(dir, draft, dir, last) == 0 ||
		    (errno == EISDIR && unlinkat(dir, last, AT_REMOVEDIR) == 0 &&
		     renameat(dir, draft, dir, last) == 0))
			return 0;
		r = -errno;
	}
	unlinkat(dir, draft, 0);
	return r;
}

static uint64_t print_of(const struct versions *tree, uint64_t print)
{
	vec_each(file, &tree->files)
		print = (print * 1000003 + (uint64_t)file->changed.tv_sec * 1000000007 +
			 (uint64_t)file->changed.tv_nsec) *
				31 +
			file->content.len + 1;
	return print * 3 + tree->folder;
}

bool versions_are_stable(const struct guard *guard, struct watched *watched, const struct versions *a,
			 const struct versions *b)
{
	uint64_t print = print_of(a, print_of(b, 1)), now = now_ms();

	if (print != watched->print)
		watched->stable_ms = now + QUIET_MS;
	watched->print = print;
	return guard->ended || now >= watched->stable_ms;
}
