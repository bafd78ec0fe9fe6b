/* The descriptors that the command inherits. */
#include <sched.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "runtime/sandbox/child.h"
#include "runtime/sandbox/mount_calls.h"

/* A closed descriptor has the mode 0. */
static int look_at_stdio(struct child *child, int fd, struct stat *about)
{
	about->st_mode = 0;
	return fstat(fd, about) < 0 && errno != EBADF
		       ? err_set(child->err, errno, "look at descriptor %d", fd)
		       : 0;
}

int step_stdio(struct child *child)
{
	const struct launch *launch = child->launch;
	struct stat about;

	for (int fd = 0; fd < 3; fd++) {
		if (launch->stdio[fd] != fd && dup2(launch->stdio[fd], fd) < 0)
			return err_set(child->err, errno, "set up descriptor %d", fd);
		if (launch->bare)
			continue;
		TRY(look_at_stdio(child, fd, &about));
		if (S_ISDIR(about.st_mode)) {
			err_msg(child->err, EISDIR,
				"descriptor %d is a folder, which would lead out of the sandbox", fd);
			return err_remedy(child->err, "redirect it from a file or a pipe");
		}
	}
	if (launch->bare)
		return 0;
	child->host_proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return child->host_proc < 0 ? err_set(child->err, errno, "open /proc") : 0;
}

/* What cannot be told counts as exposed. */
static bool input_is_exposed(const struct stat *file)
{
	int flags = S_ISREG(file->st_mode) ? fcntl(STDIN_FILENO, F_GETFL) : 0;
	struct statvfs fs;

	return S_ISREG(file->st_mode) && file->st_nlink && (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) &&
	       !(fstatvfs(STDIN_FILENO, &fs) == 0 && fs.f_flag & ST_RDONLY) &&
	       (file->st_uid == geteuid() || access("/proc/self/fd/0", W_OK) == 0 ||
		(errno != EACCES && errno != EPERM));
}

static int open_read_only_twin(const struct stat *file)
{
	auto_free char *path = realpath("/proc/self/fd/0", NULL);
	auto_fd int tree = path ? sys_open_tree(AT_FDCWD, path, OPEN_TREE_CLONE) : -1;
	struct stat found;

	if (tree < 0 || fstat(tree, &found) < 0 || mount_restrict(tree, MOUNT_ATTR_RDONLY, false) < 0)
		return -1;
	if (found.st_dev != file->st_dev || found.st_ino != file->st_ino) {
		errno = ESTALE;
		return -1;
	}
	return open(fd_path(tree).text, O_RDONLY | O_CLOEXEC);
}

/* /proc/self/fd/0 reopens a file on the host's own mount, for writing too, however it was first opened. */
int step_protect_input(struct child *child)
{
	struct stat file;

	if (!child->launch->native)
		return 0;
	TRY(look_at_stdio(child, STDIN_FILENO, &file));
	if (!input_is_exposed(&file))
		return 0;
	/* A process that joins has the container's user namespace by now, but still the host's mounts. */
	auto_fd int twin =
		child->launch->join < 0 || unshare(CLONE_NEWNS) == 0 ? open_read_only_twin(&file) : -1;

	if (twin < 0 || lseek(twin, lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET) < 0 ||
	    dup2(twin, STDIN_FILENO) < 0) {
		err_set(child->err, errno, "make the file on standard input read-only");
		return err_remedy(child->err, "send it through a pipe");
	}
	return msg_tell(child->channel, LAUNCHER, SANDBOX_INPUT, NULL, 0, twin, child->err);
}
