/* No snapshot has what is in an ignored folder. What a run has moved out of one looks new, but is the user's.
 */
#include "base/cleanup.h"
#include "base/dir.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/units.h"
#include "runtime/changes/helper/job.h"

enum {
	LEVELS_MAX = 256
};

static int by_number(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static bool base_has_inode(struct job *job, uint64_t inode)
{
	if (!job->inodes.len) {
		vec_push(job->arena, &job->inodes, 0);
		vec_each(node, &job->run->base)
			vec_push(job->arena, &job->inodes, node->is.inode);
		qsort(job->inodes.items, job->inodes.len, sizeof(inode), by_number);
	}
	return bsearch(&inode, job->inodes.items, job->inodes.len, sizeof(inode), by_number);
}

/*
 * The record's file has its time from the same coarse clock as the births. Where a file system keeps none, an
 * old content is the best sign.
 */
int moved_from_unkept(struct job *job, const struct node *node)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int fd = open_no_links(AT_FDCWD, node->path, O_PATH | O_NOFOLLOW, 0);
	struct statx about;
	struct stat record;

	if (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP)
		return 0;
	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME | STATX_INO, &about) < 0 ||
	    stat(path_join(&arena, job->run->record.folder, "run"), &record) < 0)
		return err_set(job->err, fd < 0 ? -fd : errno, "learn whether %s is older than the run",
			       node->path);
	if (about.stx_ino != node->is.inode)
		return 0;
	struct statx_timestamp born =
		about.stx_mask & STATX_BTIME && about.stx_btime.tv_sec ? about.stx_btime : about.stx_mtime;

	return time_order((struct timespec){ born.tv_sec, born.tv_nsec }, record.st_mtim) < 0 &&
	       !base_has_inode(job, node->is.inode);
}

/* What cannot be read may have changed. */
static bool holds_change(int dir, const char *name, int64_t since, int level)
{
	struct stat about;
	int r = 0;

	if (level > LEVELS_MAX || fstatat(dir, name, &about, AT_SYMLINK_NOFOLLOW) < 0 ||
	    stamp_of(&about).changed_ns >= since)
		return true;
	if (!S_ISDIR(about.st_mode))
		return false;
	dir_each(entry, dir, name, O_NOFOLLOW, r)
		if (holds_change(entry.folder, entry.name, since, level + 1))
			return true;
	return r < 0;
}

static bool is_concerned(const struct job *job, const char *folder)
{
	vec_each(wanted, &job->paths)
		if (path_within(*wanted, folder))
			return true;
	return job_wants(job, folder);
}

int ignored_list_lost(struct job *job)
{
	vec_each(node, &job->run->base) {
		const struct node *host;

		if (!(node->is.flags & NODE_IGNORED) || !is_concerned(job, node->path))
			continue;
		TRY(host_find(job, node->path, &host));
		if (!host || host->is.changed_ns != node->is.changed_ns ||
		    holds_change(AT_FDCWD, node->path, (int64_t)job->run->record.began_ns, 0))
			job_note(job, &job->lost, node->path);
	}
	return 0;
}
