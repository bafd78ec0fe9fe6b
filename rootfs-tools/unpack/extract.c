/*
 * Writes a layer's tar file out as a folder that overlayfs can stack. A name with ".." refuses the image, and
 * a link on the way is followed inside it. A whiteout deletes only from lower layers, a hard link to one
 * becomes a copy, and devices are left out. Of the attributes, user.* and file capabilities stay, less
 * user.overlay.*.
 */
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "rootfs-tools/unpack/extractor.h"

enum {
	DEPTH_MAX = 256
};

int extract_clean_path(struct extractor *extractor, const char *typed, const char **path)
{
	struct arena *scratch = &extractor->scratch;
	unsigned depth = 0;

	if (strstr(arena_printf(scratch, "/%s/", typed), "/../"))
		return err_msg(extractor->err, EINVAL, "a name with '..' in it is refused");
	*path = path_absolute(scratch, "/", typed);
	for (const char *slash = *path; (slash = strchr(slash, '/')); slash++)
		depth++;
	if (depth > DEPTH_MAX || strlen(*path) >= PATH_MAX)
		return err_msg(extractor->err, ENAMETOOLONG, "a path is limited to %d folders and %d bytes",
			       DEPTH_MAX, PATH_MAX - 1);
	return 0;
}

/* An owner that the id space lacks becomes root, and so loses the bit that would hand out root's rights. */
static void place_owners(const struct extract_options *options, struct attributes *attributes)
{
	if (attributes->uid < 0 || attributes->uid >= options->owners) {
		attributes->uid = 0;
		attributes->mode &= ~(mode_t)S_ISUID;
	}
	if (attributes->gid < 0 || attributes->gid >= options->owners) {
		attributes->gid = 0;
		attributes->mode &= S_ISDIR(attributes->mode) ? ~0u : ~(mode_t)S_ISGID;
	}
	if (options->kept) {
		attributes->uid = id_shift((uint32_t)attributes->uid, options->kept->uid) % options->owners;
		attributes->gid = id_shift((uint32_t)attributes->gid, options->kept->gid) % options->owners;
	}
}

/* With one id a file cannot have its owner, who is noted for commit and export. */
static int note_owner(struct extractor *extractor, int fd)
{
	const struct attributes *stated = &extractor->stated;

	if (extractor->options.owners > 1 || !extractor->options.ledger || (!stated->uid && !stated->gid))
		return 0;
	const char *text =
		arena_printf(&extractor->scratch, "%u:%u", (unsigned)stated->uid, (unsigned)stated->gid);

	return fsetxattr(fd, OWNER_XATTR, text, strlen(text), 0) < 0
		       ? err_set(extractor->err, errno, "note its owner")
		       : 0;
}

static int finish_file(struct extractor *extractor, int fd, const struct attributes *attributes)
{
	const char *name;
	struct bytes value;

	TRY(note_owner(extractor, fd));
	TRY(attributes_apply(extractor, fd, attributes));
	/* EINVAL is a capability that belongs to some other namespace's root. */
	while (tar_next_xattr(extractor->tar, &name, &value))
		if (xattr_travels(name) && (!extractor->options.unprivileged || text_after(name, "user.")) &&
		    fsetxattr(fd, name, value.data, value.len, 0) < 0 && errno != EINVAL && errno != ENOTSUP)
			return err_set(extractor->err, errno, "set its attribute %s", name);
	return 0;
}

static int create_file(const struct extractor *extractor, const char *name)
{
	int fd = openat(extractor->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd < 0 ? err_set(extractor->err, errno, "create it") : fd;
}

static int put_file(struct extractor *extractor, const char *name, const struct tar_entry *entry)
{
	auto_fd int fd = create_file(extractor, name);

	TRY(fd);
	if (extractor->options.ledger)
		TRY(tar_refer(extractor->tar, path_join(&extractor->scratch, extractor->folder_real, name),
			      extractor->err));
	TRY(tar_save(extractor->tar, fd, 0, extractor->err));
	/* Starts the writing that the store must wait for in the end. */
	if (extractor->options.ledger && entry->size >= BLOB_CHUNK)
		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return finish_file(extractor, fd, &entry->attributes);
}

static int put_folder(struct extractor *extractor, const char *name, const struct tar_entry *entry)
{
	TRY(ledger_charge(extractor->options.ledger, 1, extractor->err));
	if (mkdirat(extractor->folder, name, 0700) < 0 && errno != EEXIST)
		return err_set(extractor->err, errno, "create it");
	auto_fd int fd = open_no_links(extractor->folder, name, O_RDONLY | O_DIRECTORY, 0);

	if (fd < 0)
		return err_set(extractor->err, fd == -ENOTDIR || fd == -ELOOP ? EEXIST : -fd, "create it");
	return finish_file(extractor, fd, &entry->attributes);
}

/* A symbolic link or a named pipe; neither can be opened. */
static int put_special(struct extractor *extractor, const char *name, const struct tar_entry *entry)
{
	const struct attributes *attributes = &entry->attributes;
	const struct timespec times[] = { attributes->mtime, attributes->mtime };
	int folder = extractor->folder;

	if ((S_ISLNK(attributes->mode) ? symlinkat(entry->link ?: "", folder, name)
				       : mkfifoat(folder, name, attributes->mode & 0777)) < 0 ||
	    (extractor->options.owners > 1 && fchownat(folder, name, (uid_t)attributes->uid,
						       (gid_t)attributes->gid, AT_SYMLINK_NOFOLLOW) < 0) ||
	    utimensat(folder, name, times, AT_SYMLINK_NOFOLLOW) < 0)
		return err_set(extractor->err, errno, "create it");
	return 0;
}

/* Lower layers are read-only, and overlayfs would not keep such a link whole. */
static int copy_from_below(const struct extractor *extractor, const char *name, const struct layer_file *file)
{
	struct attributes attributes = attributes_of(&file->about);
	auto_fd int from = S_ISREG(file->about.st_mode) ? layer_file_open(file) : -EINVAL;
	ssize_t sent;

	if (from < 0)
		return err_set(extractor->err, -from, "link it to %s in a lower layer", file->path);
	TRY(ledger_charge(extractor->options.ledger, (uint64_t)file->about.st_size, extractor->err));
	auto_fd int fd = create_file(extractor, name);

	TRY(fd);
	while ((sent = sendfile(fd, from, NULL, INT_MAX)) > 0)
		continue;
	return sent < 0 ? err_set(extractor->err, errno, "write")
			: attributes_apply(extractor, fd, &attributes);
}

static int put_hard_link(struct extractor *extractor, const char *name, const struct tar_entry *entry)
{
	struct layer_file file;
	const char *target;

	TRY(extract_clean_path(extractor, entry->hard_link, &target));
	/* Some builders link all empty files together, markers among them. */
	if (whiteout_is_marker(target))
		return put_file(extractor, name, entry);
	int r = layers_find(&extractor->scratch, &extractor->merged, target, false, &file);

	if (r == 0 && !file.layer)
		r = layers_find(&extractor->scratch, &extractor->lower, target, false, &file);
	if (r == 0 && !file.layer && strlist_has(&extractor->devices, target))
		return 0;
	if (r < 0 || !file.layer)
		return err_set(extractor->err, r < 0 ? -r : ENOENT, "link it to %s", target);
	if (file.layer != extractor->merged.items)
		return copy_from_below(extractor, name, &file);
	if (linkat(extractor->root, file.path + 1, extractor->folder, name, 0) < 0)
		return err_set(extractor->err, errno, "link it to %s", target);
	return 0;
}

/* A device cannot be made in a user namespace. It is left out, and still hides what lies below. */
static int leave_out(struct extractor *extractor, const char *path)
{
	TRY(whiteout_add(extractor, path));
	vec_push(extractor->arena, &extractor->devices,
		 extractor->whiteouts.items[extractor->whiteouts.len - 1]);
	return 0;
}

int extract_node(struct extractor *extractor, const char *name, const struct tar_entry *entry)
{
	mode_t mode = entry->attributes.mode;

	return (S_ISREG(mode) ? put_file : S_ISDIR(mode) ? put_folder : put_special)(extractor, name, entry);
}

static int put(struct extractor *extractor, const char *path, const struct tar_entry *entry)
{
	const char *name = strrchr(path, '/') + 1;

	if (entry->hard_link)
		return put_hard_link(extractor, name, entry);
	return mode_travels(entry->attributes.mode) ? extract_node(extractor, name, entry)
						    : leave_out(extractor, path);
}

static int extract_entry(struct extractor *extractor, struct tar_entry *entry)
{
	const char *path;

	TRY(extract_clean_path(extractor, entry->path, &path));
	int r = whiteout_note(extractor, path);

	/* GNU tar stores a file that it was given twice as a link to itself. */
	if (r != 0 || !path[1] ||
	    (entry->hard_link && streq(path_absolute(&extractor->scratch, "/", entry->hard_link), path)))
		return r;
	extractor->stated = entry->attributes;
	place_owners(&extractor->options, &entry->attributes);
	TRY(folder_enter(extractor, path_parent(&extractor->scratch, path)));
	r = put(extractor, path, entry);
	if (r != -EEXIST)
		return r;
	/* The later of two entries wins. */
	TRY(tree_remove(extractor->folder, strrchr(path, '/') + 1, extractor->err));
	return put(extractor, path, entry);
}

static int extract_all(struct extractor *extractor)
{
	struct tar_entry entry;
	int r;

	while ((r = tar_next(extractor->tar, &entry, extractor->err)) > 0) {
		if (extract_entry(extractor, &entry) < 0)
			return err_prefix(extractor->err, "%s", entry.path);
		arena_free(&extractor->scratch);
	}
	return r < 0 ? r : whiteouts_apply(extractor);
}

int extract_layer(struct tar *tar, int root, const struct layers *lower, struct extract_options options,
		  struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct extractor extractor = {
		options, tar, root, *lower, .arena = &arena, .folder = -1, .err = err
	};
	mode_t mask = umask(0);

	vec_push(&arena, &extractor.merged, { root, "." });
	vec_each(layer, lower)
		vec_push(&arena, &extractor.merged, *layer);
	int r = extract_all(&extractor);

	folder_leave(&extractor);
	arena_free(&extractor.scratch);
	umask(mask);
	return r;
}
