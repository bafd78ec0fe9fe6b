#include "runtime/changes/snapshot/packs.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "spec/paths/view.h"

enum {
	CHUNK = 128 << 10, /* and the most that counts as small */
	PACK_FULL = 4 << 20,
	READ_MAX = 256 << 20,
	OVERFLOW_ID = 65534,
};

struct source {
	int fd;
	off_t at;
	uint64_t left;
	bool borrowed;
};

static void source_close(struct source *source)
{
	if (!source->borrowed)
		fd_close(&source->fd);
}

#define auto_source __attribute__((cleanup(source_close)))

int packs_open(struct packs *store, const char *folder, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *packs = path_join(&arena, folder, "packs");

	store->folder = folder;
	TRY(dir_create(AT_FDCWD, packs, 0700, err));
	store->dir = open(packs, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (store->dir < 0 || TEMP_FAILURE_RETRY(flock(store->dir, LOCK_SH)) < 0)
		return err_set(err, errno, "open %s", packs);
	return 0;
}

void packs_close(struct packs *store)
{
	fd_close(&store->in);
	fd_close(&store->out);
	fd_close(&store->dir);
}

static int open_pack(const struct packs *store, uint64_t id, int flags)
{
	char name[17];

	snprintf(name, sizeof(name), "%016" PRIx64, id);
	int fd = openat(store->dir, name, flags | O_CLOEXEC, 0600);

	return fd < 0 ? -errno : fd;
}

static int open_found(const struct node *node)
{
	char target[PATH_MAX];
	bool link = S_ISLNK(node->is.mode);
	auto_fd int fd = open_no_links(AT_FDCWD, node->file,
				       link ? O_PATH | O_NOFOLLOW : O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	if (fd < 0 || !link)
		return fd_take(&fd);
	ssize_t len = readlinkat(fd, "", target, sizeof(target));

	return len < 0 ? -errno : file_in_memory((struct bytes){ target, (size_t)len });
}

/* Without BORROW, it stays good while another is opened. */
static struct source source_of(struct packs *store, const struct node *node, bool borrow)
{
	const struct stamp *is = &node->is;

	if (!is->pack)
		return (struct source){ node->file ? open_found(node) : -ENODATA, 0, is->size };
	if (!borrow)
		return (struct source){ open_pack(store, is->pack, O_RDONLY), (off_t)is->offset, is->size };
	if (store->in < 0 || store->in_id != is->pack) {
		fd_close(&store->in);
		store->in = open_pack(store, store->in_id = is->pack, O_RDONLY);
	}
	return (struct source){ store->in, (off_t)is->offset, is->size, true };
}

/* Returns how much of CHUNK it has read: 0 at the end, and -ENODATA if that comes early. */
static int source_read(struct source *source, char *chunk)
{
	size_t want = MIN(source->left, CHUNK);

	TRY(source->fd);
	for (size_t done = 0; done < want;) {
		ssize_t got = pread(source->fd, chunk + done, want - done, source->at);

		if (got <= 0)
			return got < 0 ? -errno : -ENODATA;
		done += (size_t)got;
		source->at += got;
	}
	source->left -= want;
	return (int)want;
}

static int source_copy(struct source *source, int out)
{
	static char chunk[CHUNK];
	int got;

	for (ssize_t done; source->left > CHUNK; source->left -= (uint64_t)done)
		if ((done = copy_file_range(source->fd, &source->at, out, NULL, source->left, 0)) <= 0)
			break;
	while ((got = source_read(source, chunk)) > 0)
		TRY(fd_write_all(out, chunk, (size_t)got));
	return got;
}

static int new_pack(const struct packs *store, uint64_t *id)
{
	if (getrandom(id, sizeof(*id), 0) != sizeof(*id))
		return -errno;
	return open_pack(store, *id |= 1, O_WRONLY | O_CREAT | O_EXCL);
}

int packs_add(struct packs *store, struct node *node)
{
	auto_source struct source source = source_of(store, node, true);
	uint64_t id = 0;

	TRY(source.fd);
	if (node->is.size > CHUNK) {
		auto_fd int own = new_pack(store, &id);

		TRY(own < 0 ? own : source_copy(&source, own));
		node->is.pack = id;
		return 0;
	}
	if (store->out < 0 || store->out_len > PACK_FULL) {
		fd_close(&store->out);
		store->out_len = 0;
		TRY(store->out = new_pack(store, &store->out_id));
	}
	int r = source_copy(&source, store->out);

	if (r < 0) {
		fd_close(&store->out);
		return r;
	}
	node->is.pack = store->out_id;
	node->is.offset = store->out_len;
	store->out_len += node->is.size;
	return 0;
}

int packs_same_bytes(struct packs *store, const struct node *a, const struct node *b)
{
	static char ours[CHUNK], theirs[CHUNK];

	if (a->is.size != b->is.size)
		return 0;
	if ((a->is.pack && a->is.pack == b->is.pack && a->is.offset == b->is.offset) ||
	    (stamp_holds(&a->is, &b->is) && !(b->is.flags & NODE_FRESH)))
		return 1;
	if ((a->is.flags | b->is.flags) & NODE_UNREAD)
		return a->is.inode == b->is.inode && a->is.changed_ns == b->is.changed_ns;
	auto_source struct source one = source_of(store, a, true), other = source_of(store, b, false);
	int got;

	while ((got = source_read(&one, ours)) > 0) {
		TRY(source_read(&other, theirs));
		if (memcmp(ours, theirs, (size_t)got) != 0)
			return 0;
	}
	return got < 0 ? got : 1;
}

int packs_same(struct packs *store, const struct node *a, const struct node *b)
{
	if (!a || !b || a->is.mode != b->is.mode)
		return !a && !b;
	return node_is_folder(a) ? 1 : packs_same_bytes(store, a, b);
}

int packs_read(struct packs *store, struct arena *arena, const struct node *node, struct bytes *content)
{
	*content = (struct bytes){ "", 0 };
	if (!node || node_is_folder(node))
		return 0;
	if (node->is.size > READ_MAX)
		return -EFBIG;
	auto_source struct source source = source_of(store, node, true);
	char *data = arena_alloc(arena, node->is.size + 1);
	int got;

	for (char *at = data; (got = source_read(&source, at)) > 0;)
		at += got;
	*content = (struct bytes){ data, node->is.size };
	return got;
}

static int packs_write(struct packs *store, const struct node *node, int out)
{
	auto_source struct source source = source_of(store, node, true);

	return source_copy(&source, out);
}

static int make_link(struct packs *store, const struct node *node, int dir, const char *name)
{
	auto_arena struct arena arena = { 0 };
	struct bytes target;

	TRY(packs_read(store, &arena, node, &target));
	if (symlinkat(target.data, dir, name) < 0)
		return -errno;
	if (node->is.uid != OVERFLOW_ID && node->is.gid != OVERFLOW_ID)
		(void)!fchownat(dir, name, node->is.uid, node->is.gid, AT_SYMLINK_NOFOLLOW);
	return 0;
}

/* The owner is kept where we may give files away. An id that has no name here shows as the overflow id. */
int packs_dress(const struct node *node, int fd)
{
	if (node->is.uid || node->is.gid)
		(void)!fchown(fd, node->is.uid == OVERFLOW_ID ? (uid_t)-1 : node->is.uid,
			      node->is.gid == OVERFLOW_ID ? (gid_t)-1 : node->is.gid);
	return fchmod(fd, node->is.mode & 07777) < 0 ? -errno : 0;
}

int packs_make(struct packs *store, const struct node *node, int dir, const char *name)
{
	bool folder = node_is_folder(node);

	if (S_ISLNK(node->is.mode))
		return make_link(store, node, dir, name);
	if (folder && mkdirat(dir, name, 0700) < 0)
		return -errno;
	auto_fd int fd =
		openat(dir, name,
		       O_NOFOLLOW | O_CLOEXEC | (folder ? O_DIRECTORY : O_WRONLY | O_CREAT | O_EXCL), 0600);

	TRY(fd < 0 ? -errno : folder ? 0 : packs_write(store, node, fd));
	return packs_dress(node, fd);
}

static bool is_shut(const struct node *node)
{
	return node_is_folder(node) && node->is.flags & NODE_SHUT;
}

int packs_compare(struct packs *store, struct arena *arena, const struct tree *from, const struct tree *to,
		  struct changes *changes, struct err *err)
{
	const char *shut = NULL;

	for (size_t i = 0, j = 0; i < from->len || j < to->len;) {
		int order = i == from->len ? 1
			    : j == to->len ? -1
					   : path_order(from->items[i].path, to->items[j].path);
		const struct node *a = order <= 0 ? &from->items[i++] : NULL;
		const struct node *b = order >= 0 ? &to->items[j++] : NULL;
		const char *path = order <= 0 ? from->items[i - 1].path : to->items[j - 1].path;

		if (shut && path_within(path, shut))
			continue;
		shut = is_shut(a) || is_shut(b) ? path : NULL;
		int same = packs_same(store, a, b);

		if (same < 0)
			return err_set(err, -same, "read the snapshot of %s", path);
		if (!same || (shut && is_shut(a) != is_shut(b)))
			vec_push(arena, changes, { path, a, b });
	}
	return 0;
}
