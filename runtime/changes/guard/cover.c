/* Mounts in the running sandbox. */
#include <sched.h>
#include <sys/stat.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/user.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/sandbox/mount_calls.h"

/* <sys/mount.h> clashes with the kernel's header before glibc 2.37. */
enum {
	UNMOUNT_DETACH = 2
};

static int result(long value)
{
	return value < 0 ? err_negative(errno) : (int)value;
}

struct visit {
	struct guard *guard;
	int (*errand)(struct guard *guard, void *context);
	void *context;
};

/* Paths still start at the host's root. */
static int visitor(void *argument)
{
	struct visit *visit = argument;
	struct guard *guard = visit->guard;
	auto_fd int host_root = open("/", O_PATH | O_CLOEXEC);

	if (host_root < 0 || setns(guard->mount_ns, CLONE_NEWNS) < 0 ||
	    (guard->inner_root < 0 && (guard->inner_root = open("/", O_PATH | O_CLOEXEC)) < 0) ||
	    fchdir(host_root) < 0 || chroot(".") < 0)
		return -errno;
	return visit->errand(guard, visit->context);
}

int cover_visit(struct guard *guard, int (*errand)(struct guard *guard, void *context), void *context)
{
	if (guard->visiting)
		return errand(guard, context);
	guard->visiting = true;
	int r = child_errand(visitor, &(struct visit){ guard, errand, context }, 0);

	guard->visiting = false;
	return r;
}

int cover_open(const struct guard *guard, const char *inner)
{
	return inroot_open(guard->inner_root, inner, O_PATH | O_NOFOLLOW, 0);
}

bool cover_in_place(int target)
{
	struct statx about;

	return statx(target, "", AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, 0, &about) == 0 &&
	       about.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static int attach_read_only(int tree, int target)
{
	TRY(tree);
	TRY(result(mount_restrict(tree, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV, true)));
	return result(mount_attach(tree, target));
}

struct job {
	int target, source;
	struct bytes content;
};

static int bind_read_only(struct guard *guard, void *context)
{
	int target = ((struct job *)context)->target;
	auto_fd int tree = result(mount_clone(target));

	(void)guard;
	return attach_read_only(tree, target);
}

int cover_read_only(struct guard *guard, int target)
{
	return cover_visit(guard, bind_read_only, &(struct job){ target });
}

static int bind_source(struct guard *guard, void *context)
{
	const struct job *job = context;
	auto_fd int tree = result(mount_clone(job->source));

	struct stat about;

	(void)guard;
	TRY(tree);
	TRY(result(fstat(tree, &about)));
	/* bubblewrap remounts by name whatever is not read-only yet, and cannot name a link. */
	TRY(S_ISLNK(about.st_mode) ? attach_read_only(tree, job->target)
				   : result(mount_attach(tree, job->target)));
	return fd_take(&tree);
}

int cover_with(struct guard *guard, int target, int source)
{
	return cover_visit(guard, bind_source, &(struct job){ target, source });
}

static int unmount(struct guard *guard, void *context)
{
	(void)guard;
	return result(syscall(SYS_umount2, fd_path(((struct job *)context)->target).text, UNMOUNT_DETACH));
}

int cover_remove(struct guard *guard, int target)
{
	return cover_visit(guard, unmount, &(struct job){ target });
}

static int new_tmpfs(void)
{
	auto_fd int context = result(syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC));

	TRY(context);
	TRY(result(syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "size", "512m", 0)));
	TRY(result(syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "mode", "755", 0)));
	TRY(result(syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0)));
	return result(syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV));
}

int cover_store(struct guard *guard)
{
	auto_fd int folder = cover_open(guard, guard->plan->shadows);

	if (folder < 0 || !user_is_real_root())
		return fd_take(&folder);
	auto_fd int tmpfs = new_tmpfs();

	TRY(tmpfs);
	TRY(result(mount_attach(tmpfs, folder)));
	return fd_take(&tmpfs);
}

/* Before Linux 6.15, a file can be bound only out of an attached mount. */
static int clone_file(struct guard *guard, int tmpfs, struct bytes content)
{
	auto_fd int perch = cover_open(guard, "/proc/fs");
	struct err err;

	TRY(perch);
	TRY(file_create(tmpfs, "file", content, 0444, &err));
	TRY(result(fchmodat(tmpfs, "file", 0444, 0)));
	TRY(attach_read_only(tmpfs, perch));
	int file = result(sys_open_tree(tmpfs, "file", OPEN_TREE_CLONE));

	cover_remove(guard, tmpfs);
	return file;
}

static int hide(struct guard *guard, void *context)
{
	const struct job *job = context;
	int target = job->target;
	auto_fd int tmpfs = new_tmpfs();
	struct stat about;

	TRY(tmpfs);
	TRY(result(fstat(target, &about)));
	if (S_ISDIR(about.st_mode))
		return attach_read_only(tmpfs, target);
	auto_fd int file = clone_file(guard, tmpfs, job->content);

	return attach_read_only(file, target);
}

int cover_hide(struct guard *guard, int target, struct bytes content)
{
	return cover_visit(guard, hide, &(struct job){ target, .content = content });
}
