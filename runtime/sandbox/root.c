/* The new root: finding its place, mounting it, and making it the only one. */
#include <sched.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/sandbox/mount_calls.h"
#include "runtime/sandbox/mounts.h"

enum {
	UMOUNT_DETACH = 2
};

static bool is_staged(const struct child *child)
{
	return streq(child->launch->bundle->dir, BUNDLE_STAGE);
}

static int enter_bundle(struct child *child)
{
	const char *dir = child->launch->bundle->dir, *root = child->config->root.path;

	if (!root)
		return err_msg(child->err, EINVAL, "the config has no root.path");
	if (chdir(dir) < 0)
		return err_set(child->err, errno, "enter the bundle %s", dir);
	child->root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return child->root < 0 ? err_set(child->err, errno, "open the root %s", root) : 0;
}

/* The mounts of a config with no namespace of its own are made in a passing one, so that none is left behind.
 */
static int borrow_namespace(struct child *child)
{
	child->home_mounts = openat(child->host_proc, "self/ns/mnt", O_RDONLY | O_CLOEXEC);
	if (child->home_mounts < 0 || unshare(CLONE_NEWNS) < 0)
		return err_set(child->err, errno, "create a mount namespace");
	return 0;
}

/* pivot_root refuses shared mounts, and one under the new root would carry our mounts to the host. */
static int unshare_holder(struct child *child)
{
	auto_free char *root = realpath(child->config->root.path, NULL);

	for (const char *path = root; path; path = path_parent(&child->arena, path)) {
		if (sys_mount(NULL, path, NULL, MS_SLAVE, NULL) == 0)
			return 0;
		if (errno != EINVAL || streq(path, "/"))
			break;
	}
	return err_set(child->err, errno, "detach the root's mount from the host's");
}

int step_find_root(struct child *child)
{
	const char *word = child->config->os.rootfs_propagation;
	unsigned long wanted = word && *word ? mount_propagation(word) : MS_SLAVE;

	if (!wanted)
		return err_msg(child->err, EINVAL, "the root propagation '%s' is unknown", word);
	if (!(child->created & CLONE_NEWNS))
		TRY(borrow_namespace(child));
	if (!(wanted & MS_SHARED) &&
	    sys_mount(NULL, "/", NULL, MS_REC | (wanted & MS_PRIVATE ? MS_PRIVATE : MS_SLAVE), NULL) < 0)
		return err_set(child->err, errno, "detach the sandbox's mounts from the host's");
	if (is_staged(child))
		return 0;
	TRY(enter_bundle(child));
	return wanted & MS_SHARED ? unshare_holder(child) : 0;
}

static int stage_bundle(struct child *child)
{
	if (sys_mount("tmpfs", BUNDLE_STAGE, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") < 0)
		return err_set(child->err, errno, "mount a tmpfs for the bundle");
	auto_fd int stage = open(BUNDLE_STAGE, O_PATH | O_CLOEXEC);

	if (stage < 0)
		return err_set(child->err, errno, "open the bundle's tmpfs");
	TRY(bundle_write_files(child->launch->bundle, stage, child->err));
	return enter_bundle(child);
}

static int mount_new_root(struct child *child, const struct oci_mount *mount,
			  const struct mount_options *options)
{
	struct mount_options for_now = *options;

	/* As with any tmpfs, the mount points have yet to be made. */
	if (mount->type && streq(mount->type, "tmpfs"))
		for_now.flags &= ~(unsigned long)MS_RDONLY;
	TRY(mount_new(child, mount, &for_now, child->root));
	fd_close(&child->root);
	TRY(enter_bundle(child));
	if (for_now.flags != options->flags)
		vec_push(&child->arena, &child->sealed, fcntl(child->root, F_DUPFD_CLOEXEC, 3));
	return 0;
}

int step_mount_root(struct child *child)
{
	const struct oci_mount *first =
		mounts_start_with_root(child->config) ? child->config->mounts.items : NULL;
	struct mount_options options =
		first ? mount_options_parse(&child->arena, first) : (struct mount_options){ 0 };
	/* Cloned before the stage exists, so that a copy of the host's root does not hold the stage. */
	auto_fd int tree = options.bind ? mount_bind_tree(child, first, &options) : -1;

	if (options.bind)
		TRY(tree);
	if (is_staged(child))
		TRY(stage_bundle(child));
	if (first && !options.bind)
		return mount_new_root(child, first, &options);
	if (!first)
		tree = mount_clone(child->root);
	if (tree < 0 || mount_attach(tree, child->root) < 0)
		return err_set(child->err, errno, "mount the root");
	fd_close(&child->root);
	child->root = fd_take(&tree);
	return 0;
}

/* A detached tree has no parent for ".." to climb to, so this chroot is as tight as a pivot. */
static int enter_detached(struct child *child)
{
	auto_fd int home = fd_take(&child->home_mounts);

	TRY(step_seal(child));
	auto_fd int tree = mount_clone(child->root);

	if (tree < 0 || setns(home, CLONE_NEWNS) < 0 || fchdir(tree) < 0 || chroot(".") < 0)
		return err_set(child->err, errno, "enter the root");
	return 0;
}

int step_pivot(struct child *child)
{
	const char *word = child->config->os.rootfs_propagation;
	unsigned long wanted = word ? mount_propagation(word) : 0;

	if (child->config->root.readonly && mount_restrict(child->root, MOUNT_ATTR_RDONLY, false) < 0)
		return err_set(child->err, errno, "make the root read-only");
	if (child->home_mounts >= 0)
		return enter_detached(child);
	/* Unmounting a shared old root would unmount the host's. */
	auto_fd int old = wanted & MS_SHARED ? open("/", O_PATH | O_CLOEXEC) : -1;

	if ((wanted & MS_SHARED && sys_mount(NULL, "/", NULL, MS_SLAVE, NULL) < 0) ||
	    fchdir(child->root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    (wanted & MS_SHARED &&
	     mount_change(old, (struct mount_attr){ .propagation = MS_SLAVE }, true) < 0) ||
	    syscall(SYS_umount2, ".", UMOUNT_DETACH) < 0 || chdir("/") < 0)
		return err_set(child->err, errno, "pivot to the new root");
	if (wanted & (MS_SHARED | MS_UNBINDABLE) && sys_mount(NULL, "/", NULL, wanted, NULL) < 0)
		return err_set(child->err, errno, "make the root %s", word);
	return 0;
}
