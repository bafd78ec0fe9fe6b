#include "netns/gateway/sockets.h"

#include <limits.h>
#include <netinet/tcp.h>

#include "base/cleanup.h"

int socket_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value)) < 0 ? -errno : 0;
}

int socket_stream(const struct address *address)
{
	auto_fd int fd = socket(address_is_v4(address) ? AF_INET : AF_INET6,
				SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	TRY(socket_option(fd, IPPROTO_TCP, TCP_NODELAY, 1));
	/* Otherwise a second urgent byte would put the first back, into bytes that were already checked. */
	TRY(socket_option(fd, SOL_SOCKET, SO_OOBINLINE, 1));
	return fd_take(&fd);
}

int socket_listen(int fd, const struct address_port *place)
{
	struct sockaddr_storage storage;
	socklen_t len = address_to_socket(&place->address, place->port, &storage);

	TRY(socket_option(fd, SOL_SOCKET, SO_REUSEADDR, 1));
	if (!address_is_v4(&place->address))
		TRY(socket_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1));
	return bind(fd, (struct sockaddr *)&storage, len) < 0 || listen(fd, INT_MAX) < 0 ? -errno : 0;
}
