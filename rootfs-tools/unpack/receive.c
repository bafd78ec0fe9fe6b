/*
 * The writing half of cp. In a container, links are followed within its root. On the host none is followed
 * below the destination, and the worker has nothing in reach but the folder that it writes to.
 */
#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "rootfs-tools/unpack/copy.h"
#include "rootfs-tools/unpack/extractor.h"

struct new_folder {
	const char *path;
	struct timespec time;
};

struct copier {
	struct extractor extractor; /* its `root` is the container's, or the host's folder */
	const struct receiver *receiver;
	struct layer_file place; /* the destination, with its path below `root` */
	const char *from, *to;	 /* entries' paths move from the one to the other */
	struct id_pair owner;
	VEC(struct new_folder) folders;
};

static int open_folder(const struct copier *copier, const char *path)
{
	int root = copier->extractor.root;

	return copier->receiver->side.container
		       ? inroot_open(root, path, O_PATH | O_DIRECTORY, 0)
		       : open_no_links(root, path[1] ? path + 1 : ".", O_PATH | O_DIRECTORY, 0);
}

static int place_path(struct copier *copier, const char *typed, const char **path)
{
	TRY(extract_clean_path(&copier->extractor, typed, path));
	if (!path_within(*path, copier->from))
		return err_msg(copier->extractor.err, EINVAL, "%s lies outside of what is copied", typed);
	*path = path_move(&copier->extractor.scratch, *path, copier->from, copier->to);
	return 0;
}

static int put_hard_link(struct copier *copier, const char *name, const struct tar_entry *entry)
{
	struct extractor *extractor = &copier->extractor;
	const char *target;

	TRY(place_path(copier, entry->hard_link, &target));
	auto_fd int folder = open_folder(copier, path_parent(&extractor->scratch, target));

	if (folder < 0 || linkat(folder, strrchr(target, '/') + 1, extractor->folder, name, 0) < 0)
		return err_set(extractor->err, errno, "link it to %s", target);
	return 0;
}

static bool is_mount(int folder, const char *name)
{
	struct statx about;

	return statx(folder, name, AT_SYMLINK_NOFOLLOW, 0, &about) == 0 &&
	       about.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* A file that is a volume cannot be replaced, only written. It may be the source, so it keeps KEPT bytes till
 * then. */
static int rewrite(struct extractor *extractor, const char *name, uint64_t kept)
{
	auto_fd int fd = open_no_links(extractor->folder, name, O_WRONLY | O_NONBLOCK | O_NOCTTY, 0);

	return fd < 0 || ftruncate(fd, (off_t)kept) < 0 ? err_set(extractor->err, errno, "write it")
							: tar_save(extractor->tar, fd, 0, extractor->err);
}

/* Returns 1 if the entry is dealt with, and 0 if its name is now free. */
static int clear_way(struct copier *copier, const char *path, const struct tar_entry *entry)
{
	struct extractor *extractor = &copier->extractor;
	const char *name = strrchr(path, '/') + 1;
	bool folder = S_ISDIR(entry->attributes.mode);
	auto_fd int existing = folder ? open_folder(copier, path) : -1;
	struct stat about;

	if (existing >= 0 || fstatat(extractor->folder, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return existing >= 0;
	if (folder != S_ISDIR(about.st_mode) && !copier->receiver->job->overwrite) {
		err_msg(extractor->err, EEXIST, "error creating \"%s\": %s: file exists", path,
			folder ? "it is not a folder" : "it is a folder");
		return err_remedy(extractor->err, "to replace it, add --overwrite");
	}
	if (S_ISDIR(about.st_mode))
		return tree_remove(extractor->folder, name, extractor->err);
	if (is_mount(extractor->folder, name))
		errno = EBUSY;
	else if (unlinkat(extractor->folder, name, 0) == 0)
		return 0;
	if (errno == EBUSY && S_ISREG(about.st_mode) && S_ISREG(entry->attributes.mode) && !entry->hard_link)
		return rewrite(extractor, name, copier->receiver->stream ? 0 : entry->size) ?: 1;
	return err_set(extractor->err, errno, "replace it");
}

static int enter_parent(struct copier *copier, const char *path)
{
	struct extractor *extractor = &copier->extractor;
	const char *parent = path_parent(&extractor->scratch, path);

	fd_close(&extractor->folder);
	extractor->folder = copier->receiver->stream ? inroot_ensure(extractor->root, parent, true)
						     : open_folder(copier, parent);
	return extractor->folder < 0 ? err_set(extractor->err, -extractor->folder, "open its folder") : 0;
}

static int check_lasting(struct copier *copier)
{
	const struct receiver *receiver = copier->receiver;
	struct extractor *extractor = &copier->extractor;
	struct stat about;

	if (!receiver->job->fleeting.len)
		return 0;
	if (fstat(extractor->folder, &about) < 0)
		return err_set(extractor->err, errno, "look at its folder");
	if (!strlist_has(&receiver->job->fleeting,
			 arena_printf(&extractor->scratch, "%ju", (uintmax_t)about.st_dev)))
		return 0;
	err_msg(extractor->err, EROFS,
		"its folder is on a tmpfs, which keeps nothing while container %s is not running",
		receiver->side.container);
	return err_remedy(extractor->err, "start the container first, or copy to another folder");
}

static int put(struct copier *copier, const char *path, struct tar_entry *entry)
{
	struct extractor *extractor = &copier->extractor;

	if (copier->receiver->job->owner) {
		entry->attributes.uid = copier->owner.uid;
		entry->attributes.gid = copier->owner.gid;
	}
	/* A container must not leave a program on the host that runs as the user. */
	if (extractor->options.unprivileged && !S_ISDIR(entry->attributes.mode))
		entry->attributes.mode &= ~(mode_t)(S_ISUID | S_ISGID);
	TRY(enter_parent(copier, path));
	int r = clear_way(copier, path, entry);

	if (r != 0)
		return r;
	TRY(check_lasting(copier));
	if (S_ISDIR(entry->attributes.mode))
		vec_push(extractor->arena, &copier->folders,
			 { arena_strdup(extractor->arena, path), entry->attributes.mtime });
	return entry->hard_link ? put_hard_link(copier, strrchr(path, '/') + 1, entry)
				: extract_node(extractor, strrchr(path, '/') + 1, entry);
}

/* By the first entry, decides where all of them go. */
static int aim(struct copier *copier, const struct tar_entry *first)
{
	const struct receiver *receiver = copier->receiver;
	const struct layer_file *place = &copier->place;
	struct extractor *extractor = &copier->extractor;
	bool into = place->layer && S_ISDIR(place->about.st_mode), folder = S_ISDIR(first->attributes.mode);
	auto_fd int parent = open_folder(copier, path_parent(extractor->arena, place->path));

	copier->from = into ? "/" : path_absolute(extractor->arena, "/", first->path);
	copier->to = place->path;
	if (into)
		return 0;
	if (receiver->stream || (place->layer && folder))
		return err_msg(extractor->err, ENOTDIR, "destination must be a directory when copying %s",
			       receiver->stream ? "from stdin" : "a directory");
	return parent < 0 || (!folder && side_wants_folder(&receiver->side))
		       ? side_absent(&receiver->side, extractor->err)
		       : 0;
}

static int copy_entry(struct copier *copier, struct tar_entry *entry)
{
	struct extractor *extractor = &copier->extractor;
	const char *path;

	if (!copier->from)
		TRY(aim(copier, entry));
	TRY(place_path(copier, entry->path, &path));
	if ((streq(path, copier->to) && copier->place.layer && S_ISDIR(copier->place.about.st_mode)) ||
	    !(entry->hard_link || mode_travels(entry->attributes.mode)) ||
	    (entry->hard_link && streq(entry->hard_link, entry->path)))
		return 0;
	return put(copier, path, entry) < 0 ? err_prefix(extractor->err, "%s", entry->path) : 0;
}

static int copy_all(struct copier *copier)
{
	const struct receiver *receiver = copier->receiver;
	struct extractor *extractor = &copier->extractor;
	struct tar_entry entry;
	int r = tar_open(receiver->input, receiver->stream, NULL, &extractor->tar, extractor->err);

	while (r >= 0 && (r = tar_next(extractor->tar, &entry, extractor->err)) > 0) {
		TRY(copy_entry(copier, &entry));
		arena_free(&extractor->scratch);
	}
	if (r < 0 && receiver->stream && !copier->from)
		return err_msg(extractor->err, EINVAL,
			       "source must be a (compressed) tar archive when copying from stdin");
	vec_each(folder, &copier->folders)
		if (enter_parent(copier, folder->path) == 0)
			utimensat(extractor->folder, strrchr(folder->path, '/') + 1,
				  (struct timespec[]){ folder->time, folder->time }, AT_SYMLINK_NOFOLLOW);
	return r;
}

static int confine_to_host_folder(struct copier *copier, struct err *err)
{
	const struct side *side = &copier->receiver->side;
	struct layer_file *place = &copier->place;
	bool into = place->layer && S_ISDIR(place->about.st_mode);
	const char *folder = into ? place->path : path_parent(copier->extractor.arena, place->path);
	struct reach reach = { open_no_links(AT_FDCWD, folder, O_PATH | O_DIRECTORY, 0), "." };

	close(side->root);
	if (reach.store < 0)
		return reach.store == -ENOENT ? side_absent(side, err)
					      : err_set(err, errno, "open %s", folder);
	TRY(confine(&reach, err));
	copier->extractor.root = reach.writable;
	copier->extractor.options = (struct extract_options){ 1, .unprivileged = true };
	place->path = into ? "/" : strrchr(place->path, '/');
	return 0;
}

static void aim_at_container(struct copier *copier)
{
	const struct receiver *receiver = copier->receiver;

	copier->owner = id_pair_parse(receiver->job->owner);
	copier->extractor.root = receiver->side.root;
	copier->extractor.options.owners = receiver->side.one_id ? 1 : UINT32_MAX;
}

int receive(void *context, int channel, struct err *err)
{
	struct receiver *receiver = context;
	struct side *side = &receiver->side;
	auto_arena struct arena arena = { 0 };
	struct copier copier = { { .arena = &arena, .folder = -1, .err = err }, receiver };
	struct stat *about = &copier.place.about;

	(void)channel;
	TRY(side_enter(side, err));
	TRY(side_find(&arena, side, &copier.place, err));
	/* On the host, the kernel also follows the links of /proc, such as the one behind /dev/stdout. */
	if ((side->container ? copier.place.layer != NULL : stat(side->path, about) == 0) &&
	    !S_ISDIR(about->st_mode) &&
	    (!S_ISREG(about->st_mode) || (!side->container && text_after(side->path, "/dev/std"))))
		return err_msg(err, EINVAL,
			       "invalid destination: \"%s\" must be a directory or a regular file",
			       side->typed);
	if (side->container)
		aim_at_container(&copier);
	else
		TRY(confine_to_host_folder(&copier, err));
	umask(0);
	int r = copy_all(&copier);

	tar_close(&copier.extractor.tar);
	arena_free(&copier.extractor.scratch);
	return r;
}
