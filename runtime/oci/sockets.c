/* The two Unix sockets of OCI's create: the engine's, for the terminal, and ours, for start. */
#include <string.h>

#include "base/cleanup.h"
#include "base/msg.h"
#include "base/unix.h"
#include "runtime/oci/container.h"
#include "runtime/oci/internal.h"

int start_socket_listen(int dir, struct err *err)
{
	int sock = unix_listen(dir, OCI_START_SOCKET, SOCK_SEQPACKET);

	return sock < 0 ? err_set(err, -sock, "create the container's start socket") : sock;
}

int start_socket_connect(int dir, struct err *err)
{
	int sock = unix_connect(dir, OCI_START_SOCKET, SOCK_SEQPACKET);

	return sock < 0 ? err_set(err, -sock, "reach the created container") : sock;
}

int console_socket_send(const char *path, int master, struct err *err)
{
	/* Engines expect the file's name as the whole payload, so its first bytes stand where a type would.
	 */
	static const char name[] = "/dev/ptmx";
	auto_fd int sock = unix_connect(AT_FDCWD, path, SOCK_STREAM);
	uint32_t head;

	if (sock == -EPROTOTYPE)
		sock = unix_connect(AT_FDCWD, path, SOCK_SEQPACKET);
	memcpy(&head, name, sizeof(head));
	int r = sock < 0 ? sock
			 : msg_send_fds(sock, head, &name[sizeof(head)], strlen(name) - sizeof(head), &master,
					1);

	return r < 0 ? err_set(err, -r, "send the terminal to %s", path) : 0;
}
