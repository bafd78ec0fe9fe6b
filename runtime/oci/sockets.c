#include "runtime/oci/sockets.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/msg.h"
#include "runtime/oci/container.h"

/* A socket's address holds only 107 bytes, so these go by way of a descriptor. */
static int connect_at(int dir, const char *path, int type)
{
	auto_fd int place = openat(dir, path, O_PATH | O_CLOEXEC);
	auto_fd int sock = place < 0 ? -1 : socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", fd_path(place).text);
	if (sock < 0 || connect(sock, (struct sockaddr *)&address, sizeof(address)) < 0)
		return err_negative(errno);
	return fd_take(&sock);
}

int start_socket_listen(int dir, struct err *err)
{
	auto_fd int sock = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" OCI_START_SOCKET, fd_path(dir).text);
	/* bind takes the new file's mode from the socket's. */
	if (sock < 0 || fchmod(sock, 0600) < 0 ||
	    bind(sock, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(sock, 1) < 0)
		return err_set(err, errno, "create the container's start socket");
	return fd_take(&sock);
}

int start_socket_connect(int dir, struct err *err)
{
	int sock = connect_at(dir, OCI_START_SOCKET, SOCK_SEQPACKET);

	return sock < 0 ? err_set(err, -sock, "reach the created container") : sock;
}

int console_socket_send(const char *path, int master, struct err *err)
{
	/* Engines expect the file's name as the whole payload, so its first bytes stand where a type would.
	 */
	static const char name[] = "/dev/ptmx";
	auto_fd int sock = connect_at(AT_FDCWD, path, SOCK_STREAM);
	uint32_t head;

	if (sock == -EPROTOTYPE)
		sock = connect_at(AT_FDCWD, path, SOCK_SEQPACKET);
	memcpy(&head, name, sizeof(head));
	int r = sock < 0 ? sock
			 : msg_send_fds(sock, head, &name[sizeof(head)], strlen(name) - sizeof(head), &master,
					1);

	return r < 0 ? err_set(err, -r, "send the terminal to %s", path) : 0;
}
