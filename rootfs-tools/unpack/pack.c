#include "rootfs-tools/unpack/pack.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/inroot.h"
#include "base/path.h"

enum {
	OVERFLOW_ID = 65534,
	DEPTH_MAX = 256
};

struct node {
	struct node *parent;
	unsigned depth;
	int fd;
	struct new_entry entry;
	bool waits; /* for something in it to be packed */
};

void owner_recall(int fd, struct stat *about)
{
	char text[32] = "";

	if (fgetxattr(fd, OWNER_XATTR, text, sizeof(text) - 1) <= 0)
		return;
	about->st_uid = id_pair_parse(text).uid;
	about->st_gid = id_pair_parse(text).gid;
}

static int read_xattrs(struct arena *arena, struct node *node)
{
	static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
	ssize_t len = flistxattr(node->fd, names, sizeof(names));

	if (len < 0)
		return errno == ENOTSUP ? 0 : -errno;
	for (const char *name = names; name < names + len; name += strlen(name) + 1) {
		if (streq(name, OWNER_XATTR))
			owner_recall(node->fd, &node->entry.about);
		ssize_t got = xattr_travels(name) ? fgetxattr(node->fd, name, value, sizeof(value))
						  : (errno = ENODATA, -1);

		/* EOVERFLOW is a capability that belongs to some other namespace's root. */
		if (got < 0 && errno != ENODATA && errno != EOVERFLOW)
			return -errno;
		if (got >= 0)
			vec_push(arena, &node->entry.xattrs,
				 { arena_strdup(arena, name),
				   { arena_copy(arena, value, (size_t)got), (size_t)got } });
	}
	return 0;
}

/* All that is said of NAME comes from the one file that it was when it was opened. */
static int describe(struct arena *arena, int dir, const char *name, struct node *node)
{
	struct stat *about = &node->entry.about;
	char link[PATH_MAX];

	if (fstatat(dir, name, about, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	mode_t type = about->st_mode & S_IFMT;
	bool readable = type == S_IFREG || type == S_IFDIR;

	node->fd = open_no_links(dir, name,
				 O_NOFOLLOW | (readable ? O_RDONLY | O_NONBLOCK | O_NOCTTY : O_PATH), 0);
	if (node->fd < 0 || fstat(node->fd, about) < 0)
		return -errno;
	if ((about->st_mode & S_IFMT) != type)
		return -ELOOP;
	node->entry.content = (struct blob){ node->fd, .size = (uint64_t)about->st_size };
	if (type != S_IFLNK)
		return readable ? read_xattrs(arena, node) : 0;
	ssize_t len = readlinkat(node->fd, "", link, sizeof(link));

	node->entry.link = len < 0 ? NULL : arena_copy(arena, link, (size_t)len);
	return len < 0 ? -errno : 0;
}

static int emit(const struct packer *packer, struct node *parent, const struct new_entry *entry)
{
	if (parent && parent->waits) {
		parent->waits = false;
		TRY(emit(packer, parent->parent, &parent->entry));
	}
	int r = packer->emit ? packer->emit(packer->context, entry)
			     : tar_write(packer->out, entry, packer->err);

	return r < 0 ? err_prefix(packer->err, "%s", entry->path) : 0;
}

static const char *path_in(struct arena *arena, const struct node *folder, const char *name)
{
	return *folder->entry.path ? path_join(arena, folder->entry.path, name) : name;
}

static int emit_marker(const struct packer *packer, struct arena *arena, struct node *folder,
		       const char *name)
{
	const char *path = path_in(arena, folder, arena_printf(arena, ".wh.%s", name));

	return emit(packer, folder, &(struct new_entry){ path, .about.st_mode = S_IFREG | 0600 });
}

static bool may_enter(const struct packer *packer, const struct node *node)
{
	struct statfs about;

	if (!node->parent || node->parent->entry.about.st_dev == node->entry.about.st_dev)
		return true;
	return packer->cross_mounts && !(fstatfs(node->fd, &about) == 0 &&
					 (about.f_type == PROC_SUPER_MAGIC || about.f_type == SYSFS_MAGIC));
}

static int pack_node(const struct packer *packer, int dir, const char *name, struct node node);

static int pack_content(const struct packer *packer, struct arena *arena, struct node *folder)
{
	struct strlist names = { 0 };
	int r;

	if (folder->depth > DEPTH_MAX)
		return err_msg(packer->err, ENAMETOOLONG, "a path is limited to %d folders", DEPTH_MAX);
	if (packer->overlay && folder->parent && layer_folder_is_opaque(folder->fd, ".") > 0)
		TRY(emit_marker(packer, arena, folder, ".wh..opq"));
	dir_each(entry, folder->fd, ".", 0, r)
		vec_push(arena, &names, arena_strdup(arena, entry.name));
	if (r < 0 && r != -ENOENT)
		return err_set(packer->err, -r, "list %s",
			       *folder->entry.path ? folder->entry.path : "the folder");
	strlist_sort(&names);
	vec_each(name, &names)
		TRY(pack_node(
			packer, folder->fd, *name,
			(struct node){ folder, folder->depth + 1, -1, { path_in(arena, folder, *name) } }));
	return 0;
}

static int choose(const struct packer *packer, const char *name, struct node *node)
{
	struct stat *about = &node->entry.about;

	if (packer->unmapped_is_root) {
		about->st_uid = about->st_uid == OVERFLOW_ID ? 0 : about->st_uid;
		about->st_gid = about->st_gid == OVERFLOW_ID ? 0 : about->st_gid;
	}
	if (!*node->entry.path)
		return PACK_CONTENT;
	if (packer->overlay && text_after(name, ".wh."))
		return err_msg(packer->err, EINVAL,
			       "/%s: in a layer, a name that starts with .wh. deletes a file",
			       node->entry.path);
	if (!mode_travels(about->st_mode) && !(packer->overlay && is_whiteout(about)))
		return PACK_NOTHING;
	return packer->choose ? packer->choose(packer->context, node->entry.path, about) : PACK_IT;
}

static int pack_node(const struct packer *packer, int dir, const char *name, struct node node)
{
	auto_arena struct arena arena = { 0 };
	int r = describe(&arena, dir, name, &node);
	auto_fd int fd = node.fd;

	if (r == -ENOENT && node.parent)
		return 0;
	if (r == -ELOOP)
		return err_msg(packer->err, EAGAIN, "%s was replaced while it was read", node.entry.path);
	if (r < 0)
		return err_set(packer->err, -r, "read %s", *node.entry.path ? node.entry.path : "the folder");
	int choice = choose(packer, name, &node);

	if (choice < 0 || choice == PACK_NOTHING)
		return choice < 0 ? choice : 0;
	if (is_whiteout(&node.entry.about) && node.parent)
		return emit_marker(packer, &arena, node.parent, name);
	node.waits = choice == PACK_IF_NEEDED;
	if (choice == PACK_IT)
		TRY(emit(packer, node.parent, &node.entry));
	return S_ISDIR(node.entry.about.st_mode) && may_enter(packer, &node)
		       ? pack_content(packer, &arena, &node)
		       : 0;
}

int pack_tree(const struct packer *packer, int dir, const char *name, const char *path)
{
	return pack_node(packer, dir, name, (struct node){ .fd = -1, .entry.path = path });
}

int pack_file(struct packer packer, int out, int dir, const char *name, const char *path)
{
	auto_tar_writer struct tar_writer *writer = NULL;

	TRY(tar_create(out, &writer, packer.err));
	packer.out = writer;
	TRY(pack_tree(&packer, dir, name, path));
	return tar_finish(writer, packer.err);
}

static int pack_layer(const struct producer *producer, int out, struct err *err)
{
	return pack_file((struct packer){ .overlay = true, .err = err }, out, producer->fds[0], ".", "");
}

struct producer producer_of_layer(int fd, const struct id_space *space)
{
	return (struct producer){ pack_layer, NULL, space, { fd }, 1 };
}
