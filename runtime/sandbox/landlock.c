/*
 * A Landlock domain reaches the sockets that were made in it, and those at or below a file that has a rule.
 * Each launch that joins a container is a domain of its own, so it needs rules for the container's sockets.
 *
 * A rule on a folder reaches into the mounts below it, and the kernel answers EXDEV to a rename that would
 * bring a file under one. That guards the rules of the renaming process only, so every launch takes its
 * folders from the first one's ruleset.
 */
#include "runtime/sandbox/landlock.h"

#include <linux/landlock.h>
#include <linux/un.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/sandbox/mount_options.h"

/* Few systems have these in their headers. */
enum {
	SOCKETS_ABI = 9,
	RIGHT_REFER = 1 << 13,
	RIGHT_RESOLVE_UNIX = 1 << 16,
};

bool landlock_refuses_sockets(void)
{
	return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) >= SOCKETS_ABI;
}

static int add_rule(int ruleset, int fd, uint64_t rights)
{
	struct landlock_path_beneath_attr rule = { rights, fd };

	return syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0 ? -errno : 0;
}

/* What is absent or a link gets no rule, which grants less. */
static int allow(int ruleset, const char *path, uint64_t rights, struct err *err)
{
	auto_fd int fd = open_no_links(AT_FDCWD, path, O_PATH, 0);
	int r = fd < 0 ? fd : add_rule(ruleset, fd, rights);

	if (r == 0 || r == -ENOENT || r == -ENOTDIR || r == -ELOOP)
		return 0;
	return err_set(err, -r, "add the Landlock rule for %s", path);
}

int landlock_begin(const struct oci_config *config, int *ruleset, struct err *err)
{
	struct landlock_ruleset_attr handled = { .handled_access_fs = RIGHT_REFER | RIGHT_RESOLVE_UNIX };

	*ruleset = -1;
	if (!pairlist_get(&config->annotations, ANNOTATION_SOCKETS))
		return 0;
	*ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	if (*ruleset < 0)
		return err_set(err, errno, "have Landlock refuse the host's sockets");
	vec_each(annotation, &config->annotations)
		if (text_after(annotation->key, ANNOTATION_SOCKET_GRANT))
			TRY(allow(*ruleset, annotation->value, RIGHT_RESOLVE_UNIX, err));
	return 0;
}

static bool is_granted(const struct oci_config *config, const char *host_path)
{
	vec_each(annotation, &config->annotations)
		if (text_after(annotation->key, ANNOTATION_SOCKET_GRANT) &&
		    path_within(host_path, annotation->value))
			return true;
	return false;
}

/* Where MOUNT may show a socket that must be refused, or NULL. Behind a link, that could be anywhere. */
static const char *shows_host_sockets(struct child *child, const struct oci_mount *mount)
{
	struct stat about;

	if (!mount_options_parse(&child->arena, mount).bind ||
	    path_within(mount->source, child->launch->bundle->dir) ||
	    is_granted(child->config, mount->source))
		return NULL;
	auto_fd int fd = open_no_links(AT_FDCWD, mount->destination, O_PATH, 0);

	if (fd < 0)
		return fd == -ENOENT ? mount->destination : "";
	return fstat(fd, &about) == 0 && S_ISREG(about.st_mode) ? NULL : mount->destination;
}

/* CLOSED has what shows_host_sockets says of each mount. */
static bool is_private(const struct oci_mounts *mounts, const char **closed, const char *folder)
{
	bool in_closed = false;

	for (size_t i = 0; i < mounts->len; i++) {
		if (closed[i] && (!*closed[i] || path_within(closed[i], folder)))
			return false;
		if (path_within(folder, mounts->items[i].destination))
			in_closed = closed[i];
	}
	return !in_closed;
}

/* Only folders between which programs already expect EXDEV: those at the top, and temporary ones. */
static int share_private_folders(struct child *child)
{
	const struct oci_mounts *mounts = &child->config->mounts;
	const char **closed = arena_alloc(&child->arena, mounts->len * sizeof(*closed));
	struct strlist folders = { 0 };

	TRY(dir_list(&child->arena, "/", &folders, child->err));
	vec_each(name, &folders)
		*name = path_join(&child->arena, "/", *name);
	strlist_add_all(&child->arena, &folders, (const char *[]){ "/", "/var/tmp", "/dev/shm", NULL });
	vec_each(mount, mounts) {
		closed[mount - mounts->items] = shows_host_sockets(child, mount);
		if (streq(mount->type, "tmpfs") && !strlist_has(&mount->options, "ro"))
			vec_push(&child->arena, &folders, mount->destination);
	}
	vec_each(folder, &folders)
		if (is_private(mounts, closed, *folder))
			TRY(allow(child->ruleset, *folder, RIGHT_RESOLVE_UNIX, child->err));
	return 0;
}

/* SIOCUNIXFILE opens the very file that was bound, and only for a socket of a network namespace that we own.
 */
static void allow_if_bound(int ruleset, int process, const struct dir_entry *descriptor)
{
	char kind[sizeof("socket:")] = "";

	if (readlinkat(descriptor->folder, descriptor->name, kind, sizeof(kind) - 1) < 0 ||
	    !streq(kind, "socket:"))
		return;
	auto_fd int sock = (int)syscall(SYS_pidfd_getfd, process, strtol(descriptor->name, NULL, 10), 0);
	auto_fd int file = sock < 0 ? -1 : ioctl(sock, SIOCUNIXFILE);

	if (file >= 0)
		add_rule(ruleset, file, RIGHT_RESOLVE_UNIX);
}

/* Those that the container has bound by now, wherever they lie. Its processes may end while we look. */
static void allow_bound_sockets(struct child *child)
{
	int ignored;

	dir_each(entry, AT_FDCWD, "/proc", 0, ignored) {
		long pid = strtol(entry.name, NULL, 10);
		auto_fd int process = pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;

		if (process >= 0)
			dir_each(descriptor, entry.folder, path_join(&child->arena, entry.name, "fd"), 0,
				 ignored)
				allow_if_bound(child->ruleset, process, &descriptor);
	}
}

int step_landlock(struct child *child)
{
	if (child->ruleset < 0)
		return 0;
	/* Without REFER, every rename between folders would give EXDEV. */
	if (child->launch->join < 0)
		TRY(allow(child->ruleset, "/", RIGHT_REFER, child->err));
	else
		allow_bound_sockets(child);
	if (child->launch->joinable)
		TRY(share_private_folders(child));
	auto_fd int ruleset = fd_take(&child->ruleset);

	if (syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
		return err_set(child->err, errno, "have Landlock refuse the host's sockets");
	return 0;
}
