/* Device nodes under the new root. */
#include <sched.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/sandbox/child.h"
#include "runtime/sandbox/mount_calls.h"
#include "runtime/sandbox/mounts.h"

static const struct oci_device standard_devices[] = {
	{ .type = "c", .path = "/dev/null", .major = 1, .minor = 3 },
	{ .type = "c", .path = "/dev/zero", .major = 1, .minor = 5 },
	{ .type = "c", .path = "/dev/full", .major = 1, .minor = 7 },
	{ .type = "c", .path = "/dev/random", .major = 1, .minor = 8 },
	{ .type = "c", .path = "/dev/urandom", .major = 1, .minor = 9 },
	{ .type = "c", .path = "/dev/tty", .major = 5, .minor = 0 },
};

static const struct pair standard_links[] = {
	{ "fd", "/proc/self/fd" },	 { "stdin", "/proc/self/fd/0" }, { "stdout", "/proc/self/fd/1" },
	{ "stderr", "/proc/self/fd/2" }, { "ptmx", "pts/ptmx" },
};

static mode_t node_type(const struct oci_device *device)
{
	if (streq(device->type, "c") || streq(device->type, "u"))
		return S_IFCHR;
	return streq(device->type, "b") ? S_IFBLK : streq(device->type, "p") ? S_IFIFO : 0;
}

static dev_t node_number(const struct oci_device *device)
{
	return node_type(device) == S_IFIFO ? 0 : makedev((unsigned)device->major, (unsigned)device->minor);
}

static int check_node(int dir, const char *name, const struct oci_device *device, struct err *err)
{
	struct stat about;

	if (fstatat(dir, name, &about, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) < 0)
		return err_set(err, errno, "find the device %s", device->path);
	if ((about.st_mode & S_IFMT) != node_type(device) || about.st_rdev != node_number(device))
		return err_msg(err, ENODEV, "%s is not the device %lld:%lld", device->path,
			       (long long)device->major, (long long)device->minor);
	return 0;
}

int device_open_null(struct err *err)
{
	auto_fd int null = open("/dev/null", O_PATH | O_CLOEXEC);

	if (null < 0)
		return err_set(err, errno, "open /dev/null");
	TRY(check_node(null, "", &standard_devices[0], err));
	return fd_take(&null);
}

static int bind_node(struct child *child, const struct oci_device *device, int dir, const char *name)
{
	auto_fd int tree = sys_open_tree(AT_FDCWD, device->path, OPEN_TREE_CLONE);

	if (tree < 0)
		return err_set(child->err, errno, "use the host's %s", device->path);
	TRY(check_node(tree, "", device, child->err));
	if (mknodat(dir, name, S_IFREG, 0) < 0 && errno != EEXIST)
		return err_set(child->err, errno, "create %s", device->path);
	/* With no flag to follow links, this mounts on the very name. */
	if (syscall(SYS_move_mount, tree, "", dir, name, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return err_set(child->err, errno, "mount %s", device->path);
	return 0;
}

static int make_node(struct child *child, const struct oci_device *device, int dir, const char *name)
{
	mode_t mode = device->file_mode.set ? (mode_t)device->file_mode.value & 07777 : 0666;

	if (child->created & CLONE_NEWUSER && node_type(device) != S_IFIFO)
		return bind_node(child, device, dir, name);
	if (mknodat(dir, name, node_type(device) | mode, node_number(device)) < 0) {
		if (errno == EPERM)
			return bind_node(child, device, dir, name);
		return errno == EEXIST ? check_node(dir, name, device, child->err)
				       : err_set(child->err, errno, "create %s", device->path);
	}
	if (fchownat(dir, name, (uid_t)device->uid.value, (gid_t)device->gid.value, AT_SYMLINK_NOFOLLOW) < 0)
		return err_set(child->err, errno, "set the owner of %s", device->path);
	return 0;
}

static int add_configured(struct child *child, const struct oci_device *device)
{
	if (!device->path || !device->type || !node_type(device))
		return err_msg(child->err, EINVAL,
			       "a device needs a path and one of the types c, u, b and p");
	const char *path = path_absolute(&child->arena, "/", device->path);

	/* The host's multiplexer would hand out the host's terminals. */
	if (streq(path, "/dev/ptmx"))
		return 0;
	auto_fd int dir = inroot_ensure(child->root, path_parent(&child->arena, path), true);

	if (dir < 0)
		return err_set(child->err, -dir, "create the folder of %s", path);
	return make_node(child, device, dir, strrchr(path, '/') + 1);
}

static bool is_provided(const struct oci_config *config, const char *path)
{
	vec_each(device, &config->os.devices)
		if (streq(device->path, path))
			return true;
	vec_each(mount, &config->mounts)
		if (streq(mount->destination, path))
			return true;
	return false;
}

static bool dev_is_bound(struct child *child)
{
	vec_each(mount, &child->config->mounts)
		if (streq(mount->destination, "/dev") && mount_options_parse(&child->arena, mount).bind)
			return true;
	return false;
}

int step_devices(struct child *child)
{
	if (dev_is_bound(child))
		return 0;
	auto_fd int dev = inroot_ensure(child->root, "/dev", true);

	if (dev < 0)
		return err_set(child->err, -dev, "create /dev");
	vec_each(device, &child->config->os.devices)
		TRY(add_configured(child, device));
	array_each(device, standard_devices)
		if (!is_provided(child->config, device->path))
			TRY(make_node(child, device, dev, device->path + strlen("/dev/")));
	array_each(link, standard_links)
		if (symlinkat(link->value, dev, link->key) < 0 && errno != EEXIST)
			return err_set(child->err, errno, "create /dev/%s", link->key);
	return 0;
}
