#include "base/unix.h"

#include <sys/un.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

enum {
	STATUS_MAX = 1 << 20
};

static int make_address(struct sockaddr_un *address, const char *path)
{
	const size_t size = sizeof(address->sun_path);

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return (size_t)snprintf(address->sun_path, size, "%s", path) < size ? 0 : -ENAMETOOLONG;
}

/* An address holds only 107 bytes, so a long path goes by way of its folder's descriptor. */
static int listen_by_folder(struct arena *arena, int dir, const char *path, int type)
{
	const char *name = basename(path);
	auto_fd int folder =
		openat(dir, arena_printf(arena, "%.*s.", (int)(name - path), path), O_PATH | O_CLOEXEC);

	return folder < 0 ? -errno : unix_listen(folder, name, type);
}

int unix_listen(int dir, const char *path, int type)
{
	auto_arena struct arena arena = { 0 };
	bool direct = dir == AT_FDCWD || path[0] == '/';
	struct sockaddr_un address;

	if (make_address(&address, direct ? path : path_join(&arena, fd_path(dir).text, path)) < 0)
		return strchr(path, '/') ? listen_by_folder(&arena, dir, path, type) : -ENAMETOOLONG;
	auto_fd int sock = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);

	/* The file that bind creates takes the socket's mode. */
	if (sock < 0 || fchmod(sock, 0600) < 0 ||
	    bind(sock, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(sock, SOMAXCONN) < 0)
		return -errno;
	return fd_take(&sock);
}

int unix_connect(int dir, const char *path, int type)
{
	auto_fd int place = openat(dir, path, O_PATH | O_CLOEXEC);
	auto_fd int sock = place < 0 ? -1 : socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;

	if (sock < 0)
		return -errno;
	TRY(make_address(&address, fd_path(place).text));
	return connect(sock, (struct sockaddr *)&address, sizeof(address)) < 0 ? -errno : fd_take(&sock);
}

/* How many pid namespaces deep PID is, or 0 if that cannot be read. */
static size_t namespace_depth(pid_t pid)
{
	auto_arena struct arena arena = { 0 };
	struct bytes status;
	struct err err;
	size_t depth = 0;

	if (file_read(&arena, AT_FDCWD, arena_printf(&arena, "/proc/%d/status", pid), STATUS_MAX, &status,
		      &err) < 0)
		return 0;
	const char *line = strstr(status.data, "\nNSpid:");

	while (line && *++line && *line != '\n')
		depth += *line == '\t';
	return depth;
}

/*
 * Our sockets' folders are hidden from sandboxes, but one with another XDG_RUNTIME_DIR or a volume may see
 * them. Each has a pid namespace of its own. A caller from a namespace that we cannot see into has pid 0. A
 * process that has given root up may be kept from root's /proc entries, and root's sandboxes have other ids.
 */
bool unix_peer_is_outside(int peer, uid_t owner)
{
	struct ucred caller;
	socklen_t len = sizeof(caller);

	if (getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &caller, &len) < 0 || caller.uid != owner ||
	    !caller.pid)
		return false;
	size_t depth = namespace_depth(caller.pid);

	return depth ? depth == namespace_depth(getpid()) : owner != geteuid();
}
