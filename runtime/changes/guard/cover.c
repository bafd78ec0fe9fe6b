#include "runtime/changes/guard/cover.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "runtime/sandbox/mount_calls.h"

/* <sys/mount.h> clashes with the kernel's header before glibc 2.37. */
enum {
	UNMOUNT_DETACH = 2
};

static int result(long value)
{
	return value < 0 ? err_negative(errno) : (int)value;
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

int cover_read_only(int target)
{
	auto_fd int tree = result(mount_clone(target));

	return attach_read_only(tree, target);
}

int cover_remove(int target)
{
	return result(syscall(SYS_umount2, fd_path(target).text, UNMOUNT_DETACH));
}

static int new_tmpfs(void)
{
	auto_fd int context = result(syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC));

	TRY(context);
	TRY(result(syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0)));
	return result(syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0));
}

/* Before Linux 6.15, a file can be bound only out of an attached mount. */
static int clone_file(int root, int tmpfs, struct bytes content)
{
	auto_fd int perch = inroot_open(root, "/proc/fs", O_PATH, 0);
	struct err err;

	TRY(perch);
	TRY(file_create(tmpfs, "file", content, 0444, &err));
	TRY(result(fchmodat(tmpfs, "file", 0444, 0)));
	TRY(attach_read_only(tmpfs, perch));
	int file = result(sys_open_tree(tmpfs, "file", OPEN_TREE_CLONE));

	cover_remove(tmpfs);
	return file;
}

int cover_hide(int root, int target, struct bytes content)
{
	auto_fd int tmpfs = new_tmpfs();
	struct stat about;

	TRY(tmpfs);
	TRY(result(fstat(target, &about)));
	if (S_ISDIR(about.st_mode))
		return attach_read_only(tmpfs, target);
	auto_fd int file = clone_file(root, tmpfs, content);

	return attach_read_only(file, target);
}
