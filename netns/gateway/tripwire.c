#include "netns/gateway/tripwire.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>

#include "base/cleanup.h"
#include "netns/gateway/link.h"
#include "netns/gateway/netlink.h"
#include "netns/gateway/sockets.h"
#include "netns/gateway/visit.h"

/* A client gets the address that it will have on the link, so its socket stays good. */
static int commit_routes(struct netlink_batch *batch,
			 void (*put)(struct netlink_batch *, const struct netlink_route *), struct err *err)
{
	struct address gateway = address_from_v4(&(in_addr_t){ inet_addr(GATEWAY_ADDRESS) });
	struct address sandbox = address_from_v4(&(in_addr_t){ inet_addr(SANDBOX_ADDRESS) });

	put(batch, &(struct netlink_route){ AF_INET, LOOPBACK_INDEX, RT_TABLE_LOCAL, .local = true,
					    .to = &sandbox });
	put(batch, &(struct netlink_route){ AF_INET, LOOPBACK_INDEX, RT_TABLE_LOCAL, .local = true,
					    .to = &gateway, .from = &sandbox });
	return netlink_commit(batch, err);
}

static int lay(void *err)
{
	const struct sockaddr_in resolver = { AF_INET, htons(DNS_PORT), { inet_addr(GATEWAY_ADDRESS) } };
	auto_fd int netlink = netlink_open();
	auto_fd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct netlink_batch batch = { .socket = netlink };

	TRY(fd < 0 ? -errno : netlink);
	netlink_link_up(&batch, LOOPBACK_INDEX);
	TRY(commit_routes(&batch, netlink_add_route, err));
	TRY(socket_option(fd, IPPROTO_IP, IP_TRANSPARENT, 1));
	TRY(socket_option(fd, IPPROTO_IP, IP_PKTINFO, 1));
	/* So that a name server inside can listen on every address. */
	TRY(socket_option(fd, SOL_SOCKET, SO_REUSEADDR, 1));
	return bind(fd, (const struct sockaddr *)&resolver, sizeof(resolver)) < 0 ? -errno : fd_take(&fd);
}

int tripwire_lay(int sandbox, struct err *err)
{
	int fd = namespace_visit(sandbox, lay, err);

	return fd < 0 ? err_set(err, -fd, "listen for the sandbox's queries") : fd;
}

/* A command with the right to may have removed them. */
void tripwire_lift(int netlink)
{
	struct err ignored;

	commit_routes(&(struct netlink_batch){ .socket = netlink }, netlink_remove_route, &ignored);
}
