#include "netns/gateway/gateway.h"

#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "netns/gateway/link.h"
#include "netns/gateway/netlink.h"
#include "netns/gateway/sockets.h"
#include "netns/gateway/tap_filter.h"
#include "netns/gateway/visit.h"

enum {
	DNS_TABLE = 0x10000,
	PORT_TABLES = 0x20000, /* plus the port */
	CARRIER_POLL_US = 50,
	CARRIER_POLLS = 200000,
};

struct sandbox_sockets {
	int netlink, replay;
};

static struct address literal(const char *text)
{
	struct address address;

	address_parse(text, strlen(text), &address);
	return address;
}

static int open_datagram(int family)
{
	int fd = socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	return fd < 0 ? -errno : fd;
}

static int open_gateway_sockets(void *context)
{
	struct gateway *gateway = context;

	TRY(gateway->netlink = netlink_open());
	TRY(gateway->dns = open_datagram(AF_INET));
	return gateway->tap = open_datagram(AF_PACKET);
}

static int open_sandbox_sockets(void *context)
{
	struct sandbox_sockets *sockets = context;

	TRY(sockets->netlink = netlink_open());
	return sockets->replay = open_datagram(AF_PACKET);
}

static int bind_dns(int fd)
{
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(DNS_PORT) };

	TRY(socket_option(fd, IPPROTO_IP, IP_TRANSPARENT, 1));
	TRY(socket_option(fd, IPPROTO_IP, IP_PKTINFO, 1));
	return bind(fd, (struct sockaddr *)&any, sizeof(any)) < 0 ? -errno : 0;
}

static int explain_creation(int code, struct err *err)
{
	err_set(err, code, "create the gateway's namespaces and sockets");
	if (code == ENOSPC)
		return err_remedy(err,
				  "raise the sysctls user.max_user_namespaces and user.max_net_namespaces");
	if (code == EAFNOSUPPORT)
		return err_remedy(err,
				  "the network needs packet and netlink sockets: run 'modprobe af_packet' as "
				  "root, or lift the service's RestrictAddressFamilies");
	return code == EPERM || code == EACCES ? err_remedy(err, "run 'hedgerow check' for what refuses them")
					       : -code;
}

int gateway_create(struct gateway *gateway, struct err *err)
{
	*gateway = (struct gateway){ -1, -1, -1, -1, -1, -1 };
	int r = namespace_visit(-1, open_gateway_sockets, gateway);

	if (r < 0)
		return explain_creation(-r, err);
	gateway->namespace = ioctl(gateway->netlink, SIOCGSKNS);
	r = gateway->namespace < 0 ? -errno : bind_dns(gateway->dns);
	if (r < 0)
		return explain_creation(-r, err);
	struct netlink_batch batch = { .socket = gateway->netlink };

	netlink_add_port_rule(&batch, AF_INET, IPPROTO_UDP, DNS_PORT, DNS_TABLE);
	/* A namespace inherits the host's ip_forward, and a router would answer "unreachable". */
	netlink_add_last_rule(&batch, AF_INET);
	if (netlink_commit(&batch, err) < 0)
		return err_remedy(err, "the kernel needs policy routing (CONFIG_IP_MULTIPLE_TABLES)");
	return 0;
}

static int create_link(struct netlink_batch *outer, struct netlink_batch *inner, int sandbox, struct err *err)
{
	struct err no_ipv6;

	netlink_add_veth(outer, sandbox);
	int r = netlink_commit(outer, err);

	if (r == -EOPNOTSUPP)
		return err_remedy(err, "the kernel has no veth driver loaded: run 'modprobe veth' as root");
	TRY(r);
	netlink_quiet_link(outer, GATEWAY_INDEX);
	netlink_commit(outer, &no_ipv6);
	netlink_quiet_link(inner, SANDBOX_INDEX);
	netlink_commit(inner, &no_ipv6);
	return 0;
}

static int route_ipv4(struct netlink_batch *outer, struct netlink_batch *inner, struct err *err)
{
	struct address gateway = literal(GATEWAY_ADDRESS), sandbox = literal(SANDBOX_ADDRESS);

	netlink_link_up(outer, GATEWAY_INDEX);
	netlink_add_route(outer,
			  &(struct netlink_route){ AF_INET, GATEWAY_INDEX, .to = &sandbox, .across = true });
	netlink_add_route(outer, &(struct netlink_route){ AF_INET, GATEWAY_INDEX, DNS_TABLE, .local = true });
	TRY(netlink_commit(outer, err));
	netlink_link_up(inner, LOOPBACK_INDEX);
	netlink_link_up(inner, SANDBOX_INDEX);
	netlink_add_address(inner, SANDBOX_INDEX, &sandbox, 30);
	netlink_add_route(inner,
			  &(struct netlink_route){ AF_INET, SANDBOX_INDEX, .via = &gateway, .across = true });
	return netlink_commit(inner, err);
}

/* Where IPv6 is absent or disabled the sandbox gets no route for it, and a connection fails at once. */
static void route_ipv6(struct netlink_batch *outer, struct netlink_batch *inner)
{
	struct address gateway = literal(GATEWAY_ADDRESS6), sandbox = literal(SANDBOX_ADDRESS6);
	struct err no_ipv6;

	netlink_link_up(outer, LOOPBACK_INDEX);
	netlink_add_last_rule(outer, AF_INET6);
	netlink_add_route(outer,
			  &(struct netlink_route){ AF_INET6, GATEWAY_INDEX, .to = &sandbox, .across = true });
	if (netlink_commit(outer, &no_ipv6) < 0)
		return;
	netlink_add_address(inner, SANDBOX_INDEX, &sandbox, 126);
	netlink_add_route(
		inner, &(struct netlink_route){ AF_INET6, SANDBOX_INDEX, .via = &gateway, .across = true });
	netlink_commit(inner, &no_ipv6);
}

/* The end that came up first drops what it sends until a kernel worker has noticed the carrier. */
static int await_carrier(int netlink, struct err *err)
{
	for (int polls = 0; polls < CARRIER_POLLS; polls++) {
		int r = netlink_link_running(netlink, GATEWAY_INDEX, err);

		if (r)
			return r < 0 ? r : 0;
		usleep(CARRIER_POLL_US);
	}
	return err_msg(err, ETIMEDOUT, "the sandbox's link did not come up");
}

int gateway_attach(struct gateway *gateway, int sandbox, struct err *err)
{
	struct sandbox_sockets sockets = { -1, -1 };
	int r = namespace_visit(sandbox, open_sandbox_sockets, &sockets);
	struct netlink_batch outer = { .socket = gateway->netlink }, inner = { .socket = sockets.netlink };

	if (r < 0)
		return err_set(err, -r, "enter the sandbox's network namespace");
	gateway->inner = sockets.netlink;
	gateway->replay = sockets.replay;
	TRY(create_link(&outer, &inner, sandbox, err));
	TRY(route_ipv4(&outer, &inner, err));
	r = tap_bind(gateway->tap, GATEWAY_INDEX);
	if (r < 0)
		return err_set(err, -r, "watch the sandbox's link");
	return await_carrier(gateway->netlink, err);
}

void gateway_add_ipv6(struct gateway *gateway)
{
	struct netlink_batch outer = { .socket = gateway->netlink }, inner = { .socket = gateway->inner };

	if (gateway->inner >= 0)
		route_ipv6(&outer, &inner);
	fd_close(&gateway->inner);
}

static int open_listener(void *context)
{
	const struct address_port *place = context;
	bool four = address_is_v4(&place->address);
	struct address_port any = { address_masked(&place->address, four ? ADDRESS_V4_OFFSET : 0),
				    place->port };
	auto_fd int fd = socket_stream(&place->address);

	TRY(fd);
	/* The addresses are local only in a side table, and a reply from one of them needs this. */
	TRY(socket_option(fd, four ? IPPROTO_IP : IPPROTO_IPV6, four ? IP_TRANSPARENT : IPV6_TRANSPARENT, 1));
	TRY(tap_guard_listener(fd, &place->address));
	TRY(socket_listen(fd, &any));
	return fd_take(&fd);
}

static int family_of(const struct address_port *place)
{
	return address_is_v4(&place->address) ? AF_INET : AF_INET6;
}

static int commit_again(struct netlink_batch *batch, struct err *err)
{
	int r = netlink_commit(batch, err);

	return r == -EEXIST ? 0 : r;
}

int gateway_listen(const struct gateway *gateway, const struct address_port *place, struct err *err)
{
	struct netlink_batch batch = { .socket = gateway->netlink };
	auto_fd int fd = namespace_visit(gateway->namespace, open_listener, (void *)place);

	if (fd < 0)
		return err_set(err, -fd, "listen in the gateway");
	netlink_add_port_rule(&batch, family_of(place), IPPROTO_TCP, place->port, PORT_TABLES + place->port);
	TRY(commit_again(&batch, err));
	return fd_take(&fd);
}

int gateway_route(const struct gateway *gateway, const struct address_port *place, struct err *err)
{
	struct netlink_batch batch = { .socket = gateway->netlink };

	netlink_add_route(&batch,
			  &(struct netlink_route){ family_of(place), GATEWAY_INDEX, PORT_TABLES + place->port,
						   .local = true, .to = &place->address });
	return commit_again(&batch, err);
}
