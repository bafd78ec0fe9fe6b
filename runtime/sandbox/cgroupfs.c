/* /sys/fs/cgroup inside a container, in the shape that the host has: v2 alone, or a folder of hierarchies. */
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/sandbox/bind.h"
#include "runtime/sandbox/mount_calls.h"
#include "runtime/sandbox/mounts.h"

#define HOST_CGROUPS "/sys/fs/cgroup"

static int bind_own(struct child *child, const char *source, const char *destination, unsigned long flags)
{
	struct mount_options options = { .recursive = true, .flags = flags };
	auto_fd int tree = bind_clone(child->config, source, &options, child->err);

	/* Not every hierarchy is mounted, and an outer container shows only its own part. */
	if (tree == -ENOENT || tree == -EACCES)
		return 0;
	return tree < 0 ? tree : mount_place(child, tree, destination);
}

/* LINE is "ID:CONTROLLERS:PATH". FOLDER is the tmpfs for the hierarchies, or -1 with v2 alone. */
static int bind_hierarchy(struct child *child, char *line, int folder, const char *destination,
			  unsigned long flags)
{
	struct arena *arena = &child->arena;
	const char *name = strsep(&line, ":") ? strsep(&line, ":") : NULL;

	/* A cgroup outside the launcher's namespace has a path that climbs. */
	if (!name || !line || path_within(line, "/..") || (folder < 0 && *name))
		return 0;
	if (folder < 0)
		return bind_own(child, path_join(arena, HOST_CGROUPS, line), destination, flags);
	name = !*name ? "unified" : text_after(name, "name=") ? text_after(name, "name=") : name;
	TRY(bind_own(child, arena_printf(arena, HOST_CGROUPS "/%s%s", name, line),
		     path_join(arena, destination, name), flags));
	struct strlist controllers = strlist_split(arena, name, ',');

	vec_each(controller, &controllers)
		if (controllers.len > 1 && symlinkat(name, folder, *controller) < 0)
			return err_set(child->err, errno, "link the cgroup controller %s", *controller);
	return 0;
}

static int mount_folder(struct child *child, const char *destination)
{
	struct oci_mount tmpfs = { .destination = destination, .type = "tmpfs" };
	struct mount_options options = { .flags = MS_NOSUID | MS_NODEV | MS_NOEXEC, .data = "mode=755" };
	auto_fd int target = inroot_ensure(child->root, destination, true);

	if (target < 0)
		return err_set(child->err, -target, "create the mount point %s", destination);
	TRY(mount_new(child, &tmpfs, &options, target));
	int folder = inroot_open(child->root, destination, O_PATH, 0);

	return folder < 0 ? err_set(child->err, -folder, "open %s", destination) : folder;
}

int mount_cgroups(struct child *child, const struct oci_mount *mount, const struct mount_options *options)
{
	struct strlist lines = strlist_split(&child->arena, child->cgroups, '\n');
	auto_fd int folder = -1;
	struct statfs host;

	if (statfs(HOST_CGROUPS, &host) < 0 || host.f_type != CGROUP2_SUPER_MAGIC)
		TRY(folder = mount_folder(child, mount->destination));
	vec_each(line, &lines)
		TRY(bind_hierarchy(child, arena_strdup(&child->arena, *line), folder, mount->destination,
				   options->flags));
	if (folder >= 0 && options->flags & MS_RDONLY)
		vec_push(&child->arena, &child->sealed, fd_take(&folder));
	return 0;
}
