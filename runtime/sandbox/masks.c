/* linux.readonlyPaths and linux.maskedPaths. A path that does not exist needs neither. */
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "runtime/sandbox/child.h"
#include "runtime/sandbox/mount_calls.h"

static int make_read_only(struct child *child, int target, const char *path)
{
	auto_fd int tree = mount_clone(target);

	if (tree < 0 || mount_restrict(tree, MOUNT_ATTR_RDONLY, true) < 0 || mount_attach(tree, target) < 0)
		return err_set(child->err, errno, "make %s read-only", path);
	return 0;
}

static int mask(struct child *child, int target, const char *path)
{
	struct stat about;
	int r = fstat(target, &about);

	if (r == 0 && S_ISDIR(about.st_mode)) {
		r = sys_mount("tmpfs", fd_path(target).text, "tmpfs", MS_RDONLY | MS_NOSUID | MS_NODEV,
			      "mode=755");
	} else if (r == 0) {
		auto_fd int null = device_open_null(child->err);

		TRY(null);
		auto_fd int tree = mount_clone(null);

		r = tree < 0 ? -1 : mount_attach(tree, target);
	}
	return r < 0 ? err_set(child->err, errno, "mask %s", path) : 0;
}

static int for_each_path(struct child *child, const struct strlist *paths,
			 int (*act)(struct child *child, int target, const char *path))
{
	vec_each(path, paths) {
		if (**path != '/')
			return err_msg(child->err, EINVAL,
				       "the masked or read-only path '%s' is not absolute", *path);
		auto_fd int target = inroot_open(child->root, *path, O_PATH, 0);

		if (target >= 0)
			TRY(act(child, target, *path));
		else if (target != -ENOENT && target != -ENOTDIR)
			return err_set(child->err, -target, "open %s", *path);
	}
	return 0;
}

int step_masks(struct child *child)
{
	TRY(for_each_path(child, &child->config->os.readonly_paths, make_read_only));
	return for_each_path(child, &child->config->os.masked_paths, mask);
}
