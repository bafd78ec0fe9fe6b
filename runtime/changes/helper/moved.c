/* What a run has moved out of an ignored folder looks new, but is the user's, and no earlier snapshot has it.
 */
#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/units.h"
#include "runtime/changes/helper/job.h"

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
bool moved_from_unkept(struct job *job, const struct node *node)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int fd = open_no_links(AT_FDCWD, node->path, O_PATH | O_NOFOLLOW, 0);
	struct statx about;
	struct stat record;

	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME | STATX_INO, &about) < 0 ||
	    about.stx_ino != node->is.inode ||
	    stat(path_join(&arena, job->run->record.folder, "run"), &record) < 0)
		return false;
	struct statx_timestamp born =
		about.stx_mask & STATX_BTIME && about.stx_btime.tv_sec ? about.stx_btime : about.stx_mtime;

	return time_order((struct timespec){ born.tv_sec, born.tv_nsec }, record.st_mtim) < 0 &&
	       !base_has_inode(job, node->is.inode);
}
