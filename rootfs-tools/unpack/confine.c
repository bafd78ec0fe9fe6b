/* Shuts a worker in before it reads a byte of an archive. */
#include <linux/capability.h>
#include <linux/mount.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "rootfs-tools/unpack/internal.h"

enum {
	DETACH = 2, /* MNT_DETACH, whose header clashes with the kernel's before glibc 2.37 */
	OWNING = 1 << CAP_CHOWN | 1 << CAP_DAC_OVERRIDE | 1 << CAP_FOWNER | 1 << CAP_FSETID | 1 << CAP_SETFCAP
};

/* ".." cannot leave a mount that is attached nowhere. */
static int detached_view(const char *path, uint64_t extra)
{
	struct mount_attr change = { .attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC |
						 extra };
	auto_fd int fd =
		(int)syscall(SYS_open_tree, AT_FDCWD, path, OPEN_TREE_CLONE | O_CLOEXEC | AT_RECURSIVE);

	if (fd < 0 ||
	    syscall(SYS_mount_setattr, fd, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof(change)) < 0)
		return -1;
	return fd_take(&fd);
}

static bool narrow_reach(struct reach *reach)
{
	fd_close(&reach->store);
	reach->store = detached_view(".", MOUNT_ATTR_RDONLY);
	return reach->store >= 0 &&
	       (!reach->folder || (reach->writable = detached_view(reach->folder, 0)) >= 0);
}

static bool enter_empty_root(void)
{
	return syscall(SYS_mount, "tmpfs", "/proc", "tmpfs", MS_RDONLY, NULL) == 0 && chdir("/proc") == 0 &&
	       syscall(SYS_pivot_root, ".", ".") == 0 && syscall(SYS_umount2, ".", DETACH) == 0 &&
	       chdir("/") == 0;
}

static bool keep_only(uint32_t capabilities)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { { .effective = capabilities, .permitted = capabilities } };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_capset, &header, sets) == 0;
}

/* Only a child enters the new pid namespace; its parent stays to pass its status on. */
static int become_first_process(struct err *err)
{
	struct child_options options = { "the unpacker", CHILD_ALL_FDS | CHILD_OWN_SESSION,
					 .title = "hedgerow-unpack" };
	auto_fd int channel = -1;
	pid_t pid = child_fork(&options, &channel, err);

	if (pid > 0) {
		fd_close_others(3, &channel, 1);
		_exit(process_wait(pid));
	}
	return pid < 0 ? pid : child_tie(channel, err);
}

static int finish(bool prepared, uint32_t capabilities, struct err *err)
{
	if (prepared && unshare(CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWPID) == 0 && keep_only(capabilities))
		return become_first_process(err);
	err_set(err, errno, "confine the unpacker");
	return err_remedy(err, "'hedgerow check' tells why");
}

int confine(struct reach *reach, struct err *err)
{
	/* A new mount namespace takes the working directory along, but no descriptor. */
	return finish(fd_silence_stdio() == 0 && (!reach || fchdir(reach->store) == 0) &&
			      unshare(CLONE_NEWNS) == 0 &&
			      syscall(SYS_mount, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
			      (!reach || narrow_reach(reach)) && enter_empty_root(),
		      reach ? OWNING : 0, err);
}

/*
 * The kernel lets a mount point be removed from any namespace but its own, so the worker stays in the
 * container's. Its root is not the container's, from which libc would load modules.
 */
int confine_in_mounts(int mounts, int *root, struct err *err)
{
	bool joined = fd_silence_stdio() == 0 && setns(mounts, CLONE_NEWNS) == 0 &&
		      (*root = open("/", O_PATH | O_CLOEXEC)) >= 0;
	auto_fd int tmpfs = joined ? (int)syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC) : -1;
	auto_fd int empty = tmpfs < 0 || syscall(SYS_fsconfig, tmpfs, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0
				    ? -1
				    : (int)syscall(SYS_fsmount, tmpfs, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);

	return finish(empty >= 0 && fchdir(empty) == 0 && chroot(".") == 0, OWNING, err);
}
