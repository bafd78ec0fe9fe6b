/* Reading and replacing one path on the host, in a tree that a hostile command may have shaped. */
#include <string.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "runtime/changes/helper/job.h"
#include "spec/git/hash.h"

static const char *name_of(const char *path)
{
	return strrchr(path, '/') + 1;
}

/* The same in each try, so that the next one removes it. */
static const char *draft_for(struct job *job, const char *path)
{
	struct git_id id =
		git_hash(GIT_SHA1_LEN, (struct bytes){ job->run->record.id, strlen(job->run->record.id) },
			 (struct bytes){ path, strlen(path) });

	return arena_printf(job->arena, ".hedgerow-%s", git_id_text(job->arena, id, 8));
}

static int open_folder(struct arena *arena, const char *path, bool create)
{
	int fd = open_no_links(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);

	if (fd != -ENOENT || !create)
		return fd;
	auto_fd int above = open_folder(arena, path_parent(arena, path), true);

	TRY(above);
	if (mkdirat(above, name_of(path), 0777) < 0 && errno != EEXIST)
		return -errno;
	return open_no_links(above, name_of(path), O_PATH | O_DIRECTORY, 0);
}

static int open_parent(const char *path, bool create)
{
	auto_arena struct arena arena = { 0 };

	return open_folder(&arena, path_parent(&arena, path), create);
}

static bool is_blocked(int r)
{
	return r == -ELOOP || r == -ENOTDIR;
}

int host_find(struct job *job, const char *path, const struct node **node)
{
	auto_fd int fd = open_no_links(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0);
	struct stat about;

	*node = NULL;
	if (fd == -ENOENT || is_blocked(fd))
		return 0;
	if (fd < 0 || fstat(fd, &about) < 0)
		return err_set(job->err, errno, "look at %s", path);
	struct node *found = arena_new(job->arena, struct node);

	*found = (struct node){ stamp_of(&about), path, path };
	*node = found;
	return 0;
}

static bool still_has(int dir, const char *name, const struct node *was)
{
	struct stat about;

	if (fstatat(dir, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return !was && errno == ENOENT;
	struct stamp now = stamp_of(&about);

	return was && stamp_holds(&was->is, &now);
}

/* The lock is a second name of the draft, by which the next try knows it for ours. */
static void tidy(struct job *job, int dir, const char *path)
{
	const char *draft = draft_for(job, path), *lock = arena_printf(job->arena, "%s.lock", name_of(path));
	struct stat ours, locked;

	if (fstatat(dir, draft, &ours, AT_SYMLINK_NOFOLLOW) < 0)
		return;
	if (fstatat(dir, lock, &locked, AT_SYMLINK_NOFOLLOW) == 0 && same_file(&ours, &locked))
		unlinkat(dir, lock, 0);
	unlinkat(dir, draft, S_ISDIR(ours.st_mode) ? AT_REMOVEDIR : 0);
}

void host_tidy(struct job *job, const char *path)
{
	auto_fd int dir = open_parent(path, false);

	if (dir >= 0)
		tidy(job, dir, path);
}

static int replace(struct job *job, int dir, const char *path, const struct node *was, bool locking)
{
	const char *draft = draft_for(job, path), *name = name_of(path);
	const char *source = locking ? arena_printf(job->arena, "%s.lock", name) : draft;

	if (locking && linkat(dir, draft, dir, source, 0) < 0)
		return errno == EEXIST ? -EBUSY : -errno;
	if (!still_has(dir, name, was))
		return 1;
	return renameat(dir, source, dir, name) < 0 ? -errno : 0;
}

static int fill(struct job *job, int dir, const char *draft, const struct node *node,
		const struct bytes *content)
{
	if (!content)
		return packs_make(job->store, node, dir, draft);
	auto_fd int fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, node ? 0600 : 0666);

	TRY(fd < 0 ? -errno : fd_write_all(fd, content->data, content->len));
	return node ? packs_dress(node, fd) : 0;
}

static int put(struct job *job, const char *path, const struct node *was, const struct node *node,
	       const struct bytes *content)
{
	auto_fd int dir = open_parent(path, true);
	int r = dir;

	if (is_blocked(dir))
		return 1;
	if (dir >= 0) {
		tidy(job, dir, path);
		r = fill(job, dir, draft_for(job, path), node, content)
			    ?: replace(job, dir, path, was,
				       job->locking && (!node || S_ISREG(node->is.mode)));
		tidy(job, dir, path);
	}
	job->written += r == 0;
	if (r >= 0)
		return r;
	if (r == -EBUSY) {
		err_msg(job->err, EBUSY, "git has locked %s", path);
		return err_remedy(job->err, "if no git is running, remove %s.lock; then run this again",
				  path);
	}
	err_set(job->err, -r, "write %s", path);
	return err_remedy(job->err, "nothing is lost: put that right, and run this again");
}

int host_put(struct job *job, const char *path, const struct node *was, const struct node *node)
{
	if (!node_is_folder(was) || !node_is_folder(node))
		return put(job, path, was, node, NULL);
	auto_fd int fd = open_no_links(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);

	if (fd < 0 || chmod(fd_path(fd).text, node->is.mode & 07777) < 0)
		return err_set(job->err, errno, "set the mode of %s", path);
	job->written++;
	return 0;
}

int host_put_bytes(struct job *job, const char *path, const struct node *was, struct bytes content)
{
	return was && !S_ISREG(was->is.mode) ? 1 : put(job, path, was, was, &content);
}

int host_put_like(struct job *job, const struct node *was, const struct node *like, struct bytes content)
{
	return put(job, was->path, was, like, &content);
}

int host_remove(struct job *job, const struct node *was)
{
	auto_fd int dir = open_parent(was->path, false);

	if (dir >= 0 && !node_is_folder(was) && !still_has(dir, name_of(was->path), was))
		return 1;
	if (dir < 0 || unlinkat(dir, name_of(was->path), node_is_folder(was) ? AT_REMOVEDIR : 0) < 0)
		return errno == ENOTEMPTY || errno == EBUSY
			       ? 1
			       : err_set(job->err, errno, "remove %s", was->path);
	job->written++;
	return 0;
}
