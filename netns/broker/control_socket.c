#include "netns/broker/control_socket.h"

#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "netns/gateway/sockets.h"

enum {
	STATUS_MAX = 1 << 20
};

static int listen_at(const char *path)
{
	auto_fd int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	auto_fd int dir = -1;
	struct sockaddr_un address;

	if (fd < 0)
		return -errno;
	TRY(socket_unix_address(path, &address, &dir));
	/* The file that bind creates takes the socket's mode. */
	if ((unlink(path) < 0 && errno != ENOENT) || fchmod(fd, 0600) < 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return -errno;
	return fd_take(&fd);
}

int control_socket_open(struct control_socket *control, const char *path, struct err *err)
{
	int fd = listen_at(path);

	*control = (struct control_socket){ fd, geteuid() };
	return fd < 0 ? err_set(err, -fd, "create the control socket %s", path) : 0;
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
 * The socket's folder is hidden from sandboxes, but one with another XDG_RUNTIME_DIR or a volume may see it.
 * Each has a pid namespace of its own. A caller from a namespace that we cannot see into has pid 0. Root's
 * broker may be kept from root's /proc entries, and root's sandboxes have other ids.
 */
static bool is_trusted(const struct control_socket *control, int client)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &len) < 0 || peer.uid != control->owner ||
	    !peer.pid)
		return false;
	size_t depth = namespace_depth(peer.pid);

	return depth ? depth == namespace_depth(getpid()) : control->owner != geteuid();
}

void control_socket_admit(const struct control_socket *control, int forwarder)
{
	auto_fd int client = accept4(control->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct err err = { 0 };

	if (client < 0)
		return;
	if (is_trusted(control, client)) {
		msg_send_fds(forwarder, EVENT_CONTROL, NULL, 0, &client, 1);
		return;
	}
	err_msg(&err, EPERM,
		"only the user who started a sandbox can change its rules, from outside any sandbox");
	msg_send_err(client, &err);
}
