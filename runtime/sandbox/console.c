/* The sandbox's own terminal. The command never holds the user's. */
#include <linux/magic.h>
#include <sched.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "runtime/sandbox/child.h"
#include "runtime/sandbox/mount_calls.h"

/* In a running container anything may stand at that path, so check what was opened. */
static int open_master(const struct child *child)
{
	const char *path = child->launch->bare ? "/dev/ptmx" : "/dev/pts/ptmx";
	auto_fd int master = child->launch->bare ? open(path, O_RDWR | O_NOCTTY | O_CLOEXEC)
						 : open_no_links(AT_FDCWD, path, O_RDWR | O_NOCTTY, 0);
	struct statfs fs;

	if (master < 0)
		return err_set(child->err, errno, "open %s for a terminal", path);
	if (!child->launch->bare && (fstatfs(master, &fs) < 0 || fs.f_type != DEVPTS_SUPER_MAGIC))
		return err_msg(child->err, ENODEV, "%s is not on a devpts file system", path);
	if (ioctl(master, TIOCSPTLCK, &(int){ 0 }) < 0)
		return err_set(child->err, errno, "unlock the terminal");
	return fd_take(&master);
}

static int configure(const struct child *child)
{
	const struct tty_settings *settings = child->launch->tty_settings;
	struct winsize size = { (unsigned short)child->process.console_size.height,
				(unsigned short)child->process.console_size.width };

	if (ioctl(child->terminal, TIOCSCTTY, 0) < 0 ||
	    ioctl(child->terminal, TIOCSWINSZ, settings ? &settings->size : &size) < 0 ||
	    (settings && tcsetattr(child->terminal, TCSANOW, &settings->modes) < 0) ||
	    (!child->launch->bare && fchown(child->terminal, child->process.user.uid, (gid_t)-1) < 0))
		return err_set(child->err, errno, "set up the terminal");
	return 0;
}

static int bind_console(const struct child *child)
{
	auto_fd int root = open("/", O_PATH | O_CLOEXEC);
	auto_fd int target = inroot_ensure(root, "/dev/console", false);
	auto_fd int tree = sys_open_tree(child->terminal, "", OPEN_TREE_CLONE | AT_EMPTY_PATH);

	if (target < 0 || tree < 0 || mount_attach(tree, target) < 0)
		return err_set(child->err, target < 0 ? -target : errno, "mount /dev/console");
	return 0;
}

int step_console(struct child *child)
{
	unsigned mask = child->process.terminal ? 7 : child->launch->tty_mask;

	if (!mask && !child->launch->tty)
		return 0;
	auto_fd int master = open_master(child);

	TRY(master);
	child->terminal = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (child->terminal < 0)
		return err_set(child->err, errno, "open the terminal");
	TRY(configure(child));
	for (int fd = 0; fd < 3; fd++)
		if (mask & 1u << fd && dup2(child->terminal, fd) < 0)
			return err_set(child->err, errno, "put the terminal on descriptor %d", fd);
	if (child->process.terminal && child->created & CLONE_NEWNS)
		TRY(bind_console(child));
	return msg_tell(child->channel, LAUNCHER, SANDBOX_TERMINAL, NULL, 0, master, child->err);
}
