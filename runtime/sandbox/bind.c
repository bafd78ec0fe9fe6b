#include "runtime/sandbox/bind.h"

#include <sched.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/sandbox/child.h"
#include "runtime/sandbox/mount_calls.h"

static int open_source(const struct oci_config *config, const char *source,
		       const struct mount_options *options, struct err *err)
{
	const char *canonical = pairlist_get(&config->annotations, ANNOTATION_CANONICAL_SOURCES);
	int flags = O_PATH | O_CLOEXEC | (options->source_nofollow ? O_NOFOLLOW : 0);
	bool strict = canonical && streq(canonical, "true");
	int fd = strict ? open_no_links(AT_FDCWD, source, flags, 0) : open(source, flags);

	if (fd < 0 && strict && errno == ELOOP)
		return err_msg(err, ELOOP, "cannot mount %s: a link has appeared in its path", source);
	return fd < 0 ? err_set(err, errno, "mount %s", source) : fd;
}

/* The kernel locks the flags that a less privileged namespace inherits. Those stay, which only restricts. */
static void loosen(int tree, const struct mount_options *options)
{
	unsigned long flags = options->flags;
	uint64_t cleared = mount_attributes(options->cleared & ~(unsigned long)MS_RDONLY);
	uint64_t atime = flags & MS_NOATIME	  ? MOUNT_ATTR_NOATIME
			 : flags & MS_STRICTATIME ? MOUNT_ATTR_STRICTATIME
						  : MOUNT_ATTR_RELATIME;

	if (cleared)
		mount_change(tree, (struct mount_attr){ .attr_clr = cleared }, false);
	if (flags & (MS_NOATIME | MS_STRICTATIME | MS_RELATIME))
		mount_change(tree, (struct mount_attr){ .attr_set = atime, .attr_clr = MOUNT_ATTR__ATIME },
			     true);
}

int bind_clone(const struct oci_config *config, const char *source, const struct mount_options *options,
	       struct err *err)
{
	auto_fd int place = open_source(config, source, options, err);

	TRY(place);
	auto_fd int tree = options->recursive ? mount_clone(place)
					      : sys_open_tree(place, "", OPEN_TREE_CLONE | AT_EMPTY_PATH);
	struct mount_attr change = { .attr_set = mount_attributes(options->flags) };

	/* A mount that the host adds later would arrive writable. */
	if (options->flags & MS_RDONLY && !options->propagation)
		change.propagation = MS_PRIVATE;
	if (tree < 0 || ((change.attr_set || change.propagation) && mount_change(tree, change, true) < 0))
		return err_set(err, errno, "mount %s", source);
	loosen(tree, options);
	return fd_take(&tree);
}

/* The kernel takes a mount's id maps only in the form of a user namespace. */
static int make_user_namespace(const struct oci_mount *mount, struct err *err)
{
	struct child_options options = { "a user namespace's process", .title = "hedgerow-idmap",
					 .namespaces = CLONE_NEWUSER };
	auto_fd int channel = -1;
	pid_t pid = child_fork(&options, &channel, err);

	if (pid < 0)
		return err_set(err, -pid, "create a user namespace for the mount on %s", mount->destination);
	if (pid == 0)
		_exit(msg_expect(channel, LAUNCHER, MSG_FIRST, NULL, err) < 0);
	int r = id_map_write(pid, &mount->uid_mappings, &mount->gid_mappings, err);

	if (r == 0)
		r = process_namespace(pid, "user", err);
	fd_close(&channel);
	process_wait(pid);
	return r;
}

static int map_ids(int tree, const struct oci_mount *mount, bool recursive, pid_t pid, struct err *err)
{
	auto_fd int users = mount->uid_mappings.len ? make_user_namespace(mount, err)
						    : process_namespace(pid, "user", err);

	TRY(users);
	if (mount_change(tree,
			 (struct mount_attr){ .attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (unsigned)users },
			 recursive) == 0)
		return 0;
	err_set(err, errno, "map the owners of %s", mount->source);
	return err_remedy(
		err, "run as an ordinary user, or keep it on a file system with id-mapped mounts, such as "
		     "ext4, XFS or btrfs");
}

int bind_clone_for(const struct bundle *bundle, const struct oci_mount *mount, pid_t pid, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct mount_options options = mount_options_parse(&arena, mount);
	const char *source =
		mount->source[0] == '/' ? mount->source : path_join(&arena, bundle->dir, mount->source);
	auto_fd int tree = bind_clone(&bundle->config, source, &options, err);
	/* A copy of the launcher's mount is its peer, and would carry the sandbox's mounts to the host. */
	struct mount_attr apart = { .propagation = options.propagation & (MS_SLAVE | MS_SHARED)
							   ? MS_SLAVE
							   : MS_PRIVATE };

	TRY(tree);
	if (mount_change(tree, apart, true) < 0)
		return err_set(err, errno, "set the propagation of %s", source);
	if (options.idmap)
		TRY(map_ids(tree, mount, options.idmap_recursive, pid, err));
	return fd_take(&tree);
}
