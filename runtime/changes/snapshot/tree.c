#include "runtime/changes/snapshot/tree.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/state/state.h"
#include "spec/paths/view.h"

#define HEADER "hedgerow tree 2\n"
#define SECOND INT64_C(1000000000)

enum {
	BOOT_AT = sizeof(HEADER) - 1,
	BOOT_LEN = 36,
	SYNCED_AT = BOOT_AT + BOOT_LEN,
	NODES_AT = SYNCED_AT + 1
};

static int64_t nanoseconds(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

struct stamp stamp_of(const struct stat *about)
{
	return (struct stamp){ .mode = about->st_mode,
			       .uid = about->st_uid,
			       .gid = about->st_gid,
			       .size = S_ISDIR(about->st_mode) ? 0 : (uint64_t)about->st_size,
			       .inode = about->st_ino,
			       .modified_ns = nanoseconds(about->st_mtim),
			       .changed_ns = nanoseconds(about->st_ctim) };
}

/* No command can set the time of a file's last change. */
bool stamp_holds(const struct stamp *then, const struct stamp *now)
{
	return !(then->flags & NODE_FRESH) && then->changed_ns == now->changed_ns &&
	       then->inode == now->inode && then->modified_ns == now->modified_ns &&
	       then->size == now->size && then->mode == now->mode;
}

/* Some file systems count in whole seconds, or in twos. */
void tree_mark_fresh(struct tree *tree, struct timespec since)
{
	vec_each(node, tree)
		if (node->is.changed_ns >=
		    nanoseconds(since) - (node->is.changed_ns % SECOND ? 0 : 2 * SECOND))
			node->is.flags |= NODE_FRESH;
}

static size_t first_from(const struct tree *tree, const char *path)
{
	size_t low = 0, high = tree->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (path_order(tree->items[middle].path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct node *tree_find(const struct tree *tree, const char *path)
{
	size_t at = first_from(tree, path);

	return at < tree->len && streq(tree->items[at].path, path) ? &tree->items[at] : NULL;
}

struct tree tree_below(const struct tree *tree, const char *path)
{
	size_t first = first_from(tree, path), end = first;

	while (end < tree->len && path_within(tree->items[end].path, path))
		end++;
	return (struct tree){ end > first ? tree->items + first : NULL, end - first };
}

/* With no room in TREE, it only counts. */
static bool read_nodes(const char *at, const char *end, struct tree *tree)
{
	for (tree->len = 0; at < end; tree->len++) {
		if ((size_t)(end - at) <= sizeof(struct stamp))
			return false;
		const char *path = at + sizeof(struct stamp), *stop = memchr(path, 0, (size_t)(end - path));

		if (!stop || *path != '/')
			return false;
		if (tree->items) {
			memcpy(&tree->items[tree->len].is, at, sizeof(struct stamp));
			tree->items[tree->len].path = path;
		}
		at = stop + 1;
	}
	return true;
}

bool tree_parse(struct arena *arena, const char *text, size_t len, struct tree *tree)
{
	*tree = (struct tree){ 0 };
	if (len < NODES_AT || memcmp(text, HEADER, BOOT_AT) != 0 ||
	    !read_nodes(text + NODES_AT, text + len, tree)) {
		tree->len = 0;
		return false;
	}
	tree->items = arena_alloc(arena, (tree->len + 1) * sizeof(*tree->items));
	return read_nodes(text + NODES_AT, text + len, tree);
}

/* After a power cut, a file that was not synced may be short, or have zeros anywhere. */
static bool may_be_torn(const char *text, size_t len)
{
	const char *boot = state_boot_id();

	if (len < NODES_AT || !*text)
		return true;
	return memcmp(text, HEADER, BOOT_AT) == 0 && text[SYNCED_AT] != 'y' &&
	       (!boot || memcmp(text + BOOT_AT, boot, BOOT_LEN) != 0);
}

bool tree_is_synced(int fd)
{
	char mark = 0;

	return pread(fd, &mark, 1, SYNCED_AT) == 1 && mark == 'y';
}

/* The file's time tells when the tree was taken, so it stays. */
int tree_mark_synced(int fd)
{
	struct stat about;

	if (fsync(fd) < 0 || fstat(fd, &about) < 0 || pwrite(fd, "y", 1, SYNCED_AT) < 0)
		return -errno;
	futimens(fd, (struct timespec[]){ about.st_atim, about.st_mtim });
	return fdatasync(fd) < 0 ? -errno : 0;
}

int tree_load(struct arena *arena, const char *folder, const char *name, struct tree *tree, struct err *err)
{
	const char *path = path_join(arena, folder, name);
	auto_file FILE *file = fopen(path, "re");
	struct stat about;

	if (!file || fstat(fileno(file), &about) < 0)
		return err_set(err, errno, "read %s", path);
	size_t len = (size_t)about.st_size;
	char *text = arena_alloc(arena, len);

	if (fread(text, 1, len, file) != len)
		return err_set(err, EIO, "read %s", path);
	if (may_be_torn(text, len)) {
		err_msg(err, ESTALE,
			"the machine stopped before the snapshot in %s had reached the disk, so it cannot be "
			"used",
			folder);
		return err_remedy(err, "drop it with 'hedgerow discard %s'", strrchr(folder, '/') + 1);
	}
	if (tree_parse(arena, text, len, tree))
		return 0;
	err_msg(err, EBADMSG, "%s is damaged, or a newer hedgerow wrote it", path);
	return err_remedy(err, "upgrade hedgerow, or remove %s", folder);
}

int tree_save(const char *folder, const char *name, const struct tree *tree, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *boot = state_boot_id();
	size_t len = NODES_AT;

	if (!boot)
		return err_set(err, errno, "read the id of this boot");
	vec_each(node, tree)
		len += sizeof(node->is) + strlen(node->path) + 1;
	char *text = arena_alloc(&arena, len + 1),
	     *end = stpcpy(mempcpy(stpcpy(text, HEADER), boot, BOOT_LEN), "n");

	vec_each(node, tree)
		end = stpcpy(mempcpy(end, &node->is, sizeof(node->is)), node->path) + 1;
	return file_replace(AT_FDCWD, path_join(&arena, folder, name), (struct bytes){ text, len }, 0600,
			    err);
}
