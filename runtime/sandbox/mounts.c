#include "runtime/sandbox/mounts.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/sandbox/bind.h"
#include "runtime/sandbox/mount_calls.h"

static bool has_type(const struct oci_mount *mount, const char *type)
{
	return mount->type && streq(mount->type, type);
}

bool mounts_start_with_root(const struct oci_config *config)
{
	return config->mounts.len && streq(config->mounts.items[0].destination, "/");
}

int mount_bind_tree(struct child *child, const struct oci_mount *mount, const struct mount_options *options)
{
	size_t index = (size_t)(mount - child->config->mounts.items);
	auto_msg struct msg msg = { 0 };

	if (!mount->source)
		return err_msg(child->err, EINVAL, "the bind mount on %s has no source", mount->destination);
	int r = options->idmap ? -EACCES : bind_clone(child->config, mount->source, options, child->err);

	if (r != -EACCES || (!options->idmap && !child->changes_user))
		return r;
	TRY(msg_tell(child->channel, LAUNCHER, SANDBOX_WANTS_SOURCE, &index, sizeof(index), -1, child->err));
	TRY(msg_expect(child->channel, LAUNCHER, SANDBOX_SOURCE, &msg, child->err));
	return fd_take(&msg.fds[0]);
}

static int ensure_target(struct child *child, const char *destination, bool folder)
{
	int fd = inroot_ensure(child->root, destination, folder);

	return fd < 0 ? err_set(child->err, -fd, "create the mount point %s", destination) : fd;
}

static int attach(struct child *child, int tree, int target, const char *destination)
{
	return mount_attach(tree, target) < 0 ? err_set(child->err, errno, "mount on %s", destination) : 0;
}

int mount_place(struct child *child, int tree, const char *destination)
{
	struct stat about;

	if (fstat(tree, &about) < 0)
		return err_set(child->err, errno, "look at the source for %s", destination);
	auto_fd int target = ensure_target(child, destination, S_ISDIR(about.st_mode));

	return target < 0 ? target : attach(child, tree, target, destination);
}

static int set_propagation(struct child *child, int mount, const struct mount_options *options,
			   const char *name)
{
	struct mount_attr change = { .propagation = options->propagation & ~(unsigned long)MS_REC };

	if (change.propagation && mount_change(mount, change, options->propagation & MS_REC) < 0)
		return err_set(child->err, errno, "set the propagation of %s", name);
	return 0;
}

static bool is_compiled(const struct child *child)
{
	return pairlist_get(&child->config->annotations, ANNOTATION_CANONICAL_SOURCES);
}

/* Forgets the binds that DESTINATION is not in; with NULL, all. Returns the innermost that is left, or NULL.
 */
static struct open_mount *leave_for(struct child *child, const char *destination)
{
	for (; child->around.len; child->around.len--) {
		struct open_mount *last = &child->around.items[child->around.len - 1];

		if (destination && path_within(destination, last->destination))
			return last;
		fd_close(&last->fd);
	}
	return NULL;
}

/*
 * Another sandbox may rename the folders that lead to a bind, which would leave it without the mounts that
 * belong in it. So those are found from the bind itself.
 */
static int open_target(struct child *child, const char *destination, int flags)
{
	const struct open_mount *bind = leave_for(child, destination);
	const char *rest = bind ? destination + strlen(bind->destination) : NULL;
	int fd = !bind	 ? -ELOOP
		 : *rest ? open_no_links(bind->fd, rest + 1, flags, 0)
			 : fcntl(bind->fd, F_DUPFD_CLOEXEC, 3);

	return fd == -ELOOP ? inroot_open(child->root, destination, flags, 0) : fd;
}

/* TREE, which is -1 for any other kind of mount than a bind, now covers DESTINATION. */
static void enter(struct child *child, const char *destination, int *tree)
{
	struct open_mount *covered = leave_for(child, destination);

	if (covered && streq(covered->destination, destination))
		fd_close(&child->around.items[--child->around.len].fd);
	if (*tree >= 0 && is_compiled(child) && !streq(destination, "/"))
		vec_push(&child->arena, &child->around, { destination, fd_take(tree) });
}

static int mount_bind(struct child *child, const struct oci_mount *mount, const struct mount_options *options)
{
	int flags = O_PATH | (options->target_nofollow ? O_NOFOLLOW : 0);
	auto_fd int target = open_target(child, mount->destination, flags);

	if (options->optional && target == -ENOENT)
		return 0;
	auto_fd int tree = mount_bind_tree(child, mount, options);

	TRY(tree);
	TRY(target >= 0 ? attach(child, tree, target, mount->destination)
			: mount_place(child, tree, mount->destination));
	TRY(set_propagation(child, tree, options, mount->destination));
	enter(child, mount->destination, &tree);
	return 0;
}

/* A label is for the file systems that store none of their own. */
static const char *labelled_data(struct child *child, const struct oci_mount *mount, const char *data)
{
	const char *label = child->config->os.mount_label;

	if (!label || !*label || !(has_type(mount, "tmpfs") || has_type(mount, "devpts")) ||
	    access("/sys/fs/selinux/enforce", F_OK) < 0)
		return data;
	return arena_printf(&child->arena, "%s%scontext=\"%s\"", data, *data ? "," : "", label);
}

int mount_new(struct child *child, const struct oci_mount *mount, const struct mount_options *options,
	      int target)
{
	const char *data = labelled_data(child, mount, options->data),
		   *type = mount->type ? mount->type : "none";

	/* mount(2) would cut the options short without a word. */
	if (strlen(data) >= (size_t)getpagesize())
		return err_msg(child->err, E2BIG,
			       "the options of the mount on %s are longer than the kernel's limit",
			       mount->destination);
	if (options->idmap)
		return err_msg(child->err, EINVAL, "the mount on %s is not a bind, so it takes no id map",
			       mount->destination);
	if (sys_mount(mount->source ? mount->source : type, fd_path(target).text, type, options->flags,
		      data) == 0)
		return 0;
	int r = err_set(child->err, errno, "mount %s on %s", type, mount->destination);

	/* The options are not shown, as a network file system takes its password there. */
	if (r == -EINVAL && *data)
		return err_remedy(child->err, "check the names and values of its options");
	if (r != -EPERM || !has_type(mount, "proc"))
		return r;
	err_msg(child->err, EPERM,
		"/proc is partly masked here, so the kernel refuses the sandbox one of its own");
	return err_remedy(child->err,
			  "start the outer container with --security-opt systempaths=unconfined (Docker), "
			  "--security-opt unmask=ALL (podman) or --nested (hedgerow)");
}

/* Only the owner of a network namespace may mount sysfs; anyone else gets the host's, read-only. */
static int borrow_sysfs(struct child *child, int target, const char *destination)
{
	struct mount_options options = { .recursive = true,
					 .flags = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC };
	auto_fd int tree = bind_clone(child->config, "/sys", &options, child->err);

	return tree < 0 ? tree : attach(child, tree, target, destination);
}

/* Through a link, an image could have the masks for /proc and /sys land somewhere else. */
static int refuse_link(struct child *child, const char *destination)
{
	auto_fd int fd = open_no_links(child->root, destination + strspn(destination, "/"), O_PATH, 0);

	return fd == -ELOOP ? err_msg(child->err, ELOOP, "cannot mount on %s: it is a link", destination) : 0;
}

static int mount_filesystem(struct child *child, const struct oci_mount *mount, struct mount_options options)
{
	bool seal = options.flags & MS_RDONLY && has_type(mount, "tmpfs") && !(options.flags & MS_REMOUNT);

	if (has_type(mount, "proc") || has_type(mount, "sysfs"))
		TRY(refuse_link(child, mount->destination));
	auto_fd int target = open_target(child, mount->destination, O_PATH);

	enter(child, mount->destination, &(int){ -1 });
	if (target < 0 && !(options.optional && target == -ENOENT))
		target = ensure_target(child, mount->destination, true);

	TRY(target);
	if (seal)
		options.flags &= ~(unsigned long)MS_RDONLY;
	int r = mount_new(child, mount, &options, target);

	if (r == -EPERM && has_type(mount, "sysfs"))
		r = borrow_sysfs(child, target, mount->destination);
	if (r < 0 || !(seal || options.copy_up || options.propagation))
		return r;
	auto_fd int mounted = inroot_open(child->root, mount->destination, O_PATH, 0);

	if (mounted < 0)
		return err_set(child->err, -mounted, "open %s", mount->destination);
	if (options.copy_up && (r = tree_copy_content(target, mounted, COPY_WHOLE)) < 0)
		return err_set(child->err, -r, "copy what %s held to its tmpfs", mount->destination);
	TRY(set_propagation(child, mounted, &options, mount->destination));
	if (seal)
		vec_push(&child->arena, &child->sealed, fd_take(&mounted));
	return 0;
}

static int mount_in_bundle(struct child *child, const struct oci_mount *mount,
			   const struct mount_options *options)
{
	auto_fd int target = path_within(mount->destination, BUNDLE_STAGE)
				     ? open_no_links(AT_FDCWD, mount->destination, O_PATH, 0)
				     : -EINVAL;

	return target < 0 ? err_set(child->err, -target, "open %s", mount->destination)
			  : mount_new(child, mount, options, target);
}

int step_mounts(struct child *child)
{
	const struct oci_mounts *mounts = &child->config->mounts;

	for (size_t i = mounts_start_with_root(child->config); i < mounts->len; i++) {
		const struct oci_mount *mount = &mounts->items[i];
		struct mount_options options = mount_options_parse(&child->arena, mount);
		int r = options.bind				  ? mount_bind(child, mount, &options)
			: options.in_bundle && is_compiled(child) ? mount_in_bundle(child, mount, &options)
			: has_type(mount, "cgroup")		  ? mount_cgroups(child, mount, &options)
								  : mount_filesystem(child, mount, options);

		if (r < 0 && !(r == -ENOENT && options.optional))
			return r;
	}
	leave_for(child, NULL);
	/* An image's working directory is made on demand. If that fails, entering it will say why. */
	if (child->process.cwd && (mounts_start_with_root(child->config) ? !has_type(mounts->items, "bind")
									 : !is_compiled(child))) {
		int cwd = inroot_ensure(child->root, child->process.cwd, true);

		fd_close(&cwd);
	}
	return 0;
}

int step_seal(struct child *child)
{
	vec_each(mount, &child->sealed) {
		if (mount_restrict(*mount, MOUNT_ATTR_RDONLY, false) < 0)
			return err_set(child->err, errno, "make a mount read-only");
		fd_close(mount);
	}
	child->sealed.len = 0;
	return 0;
}
