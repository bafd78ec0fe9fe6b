#include "netns/gateway/netlink.h"

#include <assert.h>
#include <libmnl/libmnl.h>
#include <linux/fib_rules.h>
#include <linux/if_ether.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <string.h>

#include "base/vec.h"
#include "netns/gateway/link.h"

enum {
	MESSAGE_MAX = 256,
	PORT_RULE_PRIORITY = 40000,
	LAST_RULE_PRIORITY = 50000,
	CREATE = NLM_F_CREATE | NLM_F_EXCL,
};

int netlink_open(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	return fd < 0 ? -errno : fd;
}

static struct nlmsghdr *begin(struct netlink_batch *batch, uint16_t type, uint16_t flags, const char *action)
{
	assert(batch->count < ARRAY_LEN(batch->actions) && batch->len + MESSAGE_MAX <= sizeof(batch->bytes));
	memset(batch->bytes + batch->len, 0, MESSAGE_MAX);
	struct nlmsghdr *message = mnl_nlmsg_put_header(batch->bytes + batch->len);

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	message->nlmsg_seq = batch->count;
	batch->actions[batch->count++] = action;
	return message;
}

static void end(struct netlink_batch *batch, const struct nlmsghdr *message)
{
	batch->len += message->nlmsg_len;
}

#define put_header(message, type, ...) \
	(*(type *)mnl_nlmsg_put_extra_header(message, sizeof(type)) = (type){ __VA_ARGS__ })

static void put_address(struct nlmsghdr *message, uint16_t type, const struct address *address)
{
	size_t skip = address_is_v4(address) ? ADDRESS_V4_OFFSET / 8 : 0;

	mnl_attr_put(message, type, sizeof(address->bytes) - skip, address->bytes + skip);
}

/* With the queues' number given, veth makes no queue for each CPU, nor waits for RCU to take them away. */
static void put_link(struct nlmsghdr *message, int index, const char *name)
{
	put_header(message, struct ifinfomsg, .ifi_index = index, .ifi_flags = IFF_NOARP,
		   .ifi_change = IFF_NOARP);
	mnl_attr_put_strz(message, IFLA_IFNAME, name);
	mnl_attr_put(message, IFLA_ADDRESS, ETH_ALEN, LINK_HARDWARE_ADDRESS);
	mnl_attr_put_u32(message, IFLA_MTU, LINK_MTU);
	mnl_attr_put_u32(message, IFLA_NUM_TX_QUEUES, 1);
	mnl_attr_put_u32(message, IFLA_NUM_RX_QUEUES, 1);
}

void netlink_add_veth(struct netlink_batch *batch, int peer)
{
	struct nlmsghdr *message = begin(batch, RTM_NEWLINK, CREATE, "create a veth pair");

	put_link(message, GATEWAY_INDEX, "sandbox");
	struct nlattr *info = mnl_attr_nest_start(message, IFLA_LINKINFO);

	mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
	struct nlattr *data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
	struct nlattr *other = mnl_attr_nest_start(message, VETH_INFO_PEER);

	put_link(message, SANDBOX_INDEX, "eth0");
	mnl_attr_put_u32(message, IFLA_NET_NS_FD, (uint32_t)peer);
	mnl_attr_nest_end(message, other);
	mnl_attr_nest_end(message, data);
	mnl_attr_nest_end(message, info);
	end(batch, message);
}

void netlink_quiet_link(struct netlink_batch *batch, int index)
{
	struct nlmsghdr *message = begin(batch, RTM_SETLINK, 0, "turn link-local addresses off");

	put_header(message, struct ifinfomsg, .ifi_index = index);
	struct nlattr *families = mnl_attr_nest_start(message, IFLA_AF_SPEC);
	struct nlattr *six = mnl_attr_nest_start(message, AF_INET6);

	mnl_attr_put_u8(message, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
	mnl_attr_nest_end(message, six);
	mnl_attr_nest_end(message, families);
	end(batch, message);
}

void netlink_link_up(struct netlink_batch *batch, int index)
{
	struct nlmsghdr *message = begin(batch, RTM_SETLINK, 0, "bring a link up");

	put_header(message, struct ifinfomsg, .ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP);
	end(batch, message);
}

void netlink_add_address(struct netlink_batch *batch, int index, const struct address *address, unsigned bits)
{
	struct nlmsghdr *message = begin(batch, RTM_NEWADDR, CREATE, "give the sandbox an address");

	put_header(message, struct ifaddrmsg, .ifa_family = address_is_v4(address) ? AF_INET : AF_INET6,
		   .ifa_prefixlen = (uint8_t)bits, .ifa_flags = IFA_F_NODAD, .ifa_index = (uint32_t)index);
	put_address(message, IFA_LOCAL, address);
	end(batch, message);
}

static void put_route(struct nlmsghdr *message, const struct netlink_route *route)
{
	uint8_t bits = route->family == AF_INET ? 32 : 128;
	uint8_t scope = route->via ? RT_SCOPE_UNIVERSE : RT_SCOPE_LINK;

	put_header(message, struct rtmsg, .rtm_family = (uint8_t)route->family,
		   .rtm_dst_len = route->to ? bits : 0, .rtm_protocol = RTPROT_STATIC,
		   .rtm_scope = route->local ? RT_SCOPE_HOST : scope,
		   .rtm_type = route->local ? RTN_LOCAL : RTN_UNICAST);
	mnl_attr_put_u32(message, RTA_TABLE, route->table ? route->table : RT_TABLE_MAIN);
	mnl_attr_put_u32(message, RTA_OIF, (uint32_t)route->index);
	if (route->to)
		put_address(message, RTA_DST, route->to);
	if (route->via)
		put_address(message, RTA_GATEWAY, route->via);
	if (route->from)
		put_address(message, RTA_PREFSRC, route->from);
	if (route->across) {
		struct nlattr *metrics = mnl_attr_nest_start(message, RTA_METRICS);

		mnl_attr_put_strz(message, RTAX_CC_ALGO, "reno");
		mnl_attr_nest_end(message, metrics);
	}
}

void netlink_add_route(struct netlink_batch *batch, const struct netlink_route *route)
{
	struct nlmsghdr *message = begin(batch, RTM_NEWROUTE, CREATE, "add a route");

	put_route(message, route);
	end(batch, message);
}

void netlink_remove_route(struct netlink_batch *batch, const struct netlink_route *route)
{
	struct nlmsghdr *message = begin(batch, RTM_DELROUTE, 0, "remove a route");

	put_route(message, route);
	end(batch, message);
}

void netlink_add_port_rule(struct netlink_batch *batch, int family, uint8_t protocol, uint16_t port,
			   uint32_t table)
{
	struct nlmsghdr *message = begin(batch, RTM_NEWRULE, CREATE, "add a routing rule");
	struct fib_rule_port_range range = { port, port };

	put_header(message, struct fib_rule_hdr, .family = (uint8_t)family, .action = FR_ACT_TO_TBL);
	mnl_attr_put_u32(message, FRA_PRIORITY, PORT_RULE_PRIORITY);
	mnl_attr_put_u32(message, FRA_TABLE, table);
	mnl_attr_put_u8(message, FRA_IP_PROTO, protocol);
	/* The kernel takes no range that holds the last port. That one goes by its table's routes alone. */
	if (port != UINT16_MAX)
		mnl_attr_put(message, FRA_DPORT_RANGE, sizeof(range), &range);
	end(batch, message);
}

void netlink_add_last_rule(struct netlink_batch *batch, int family)
{
	struct nlmsghdr *message = begin(batch, RTM_NEWRULE, CREATE, "add a routing rule");

	put_header(message, struct fib_rule_hdr, .family = (uint8_t)family, .action = FR_ACT_BLACKHOLE);
	mnl_attr_put_u32(message, FRA_PRIORITY, LAST_RULE_PRIORITY);
	end(batch, message);
}

/* With the address given, the kernel checks the sender's rights, and not those of the socket's maker. */
static int send_batch(struct netlink_batch *batch, struct err *err)
{
	static const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	size_t len = batch->len;

	batch->len = batch->count = 0;
	if (sendto(batch->socket, batch->bytes, len, 0, (const struct sockaddr *)&kernel, sizeof(kernel)) < 0)
		return err_set(err, errno, "%s", batch->actions[0]);
	return 0;
}

/* The kernel acts during the send, so every answer is queued by now. Returns 0 if there is no more. */
static int next_answer(struct netlink_batch *batch, struct err *err)
{
	const struct nlmsghdr *message = (const struct nlmsghdr *)batch->bytes;
	const struct nlmsgerr *failure = mnl_nlmsg_get_payload(message);

	if (recv(batch->socket, batch->bytes, sizeof(batch->bytes), MSG_DONTWAIT) < 0)
		return errno == EAGAIN ? 0 : err_set(err, errno, "hear from the kernel");
	if (message->nlmsg_type != NLMSG_ERROR)
		return 1;
	return err_set(err, -failure->error, "%s",
		       batch->actions[message->nlmsg_seq % ARRAY_LEN(batch->actions)]);
}

int netlink_commit(struct netlink_batch *batch, struct err *err)
{
	unsigned count = batch->count;
	struct err later;

	TRY(send_batch(batch, err));
	int r = next_answer(batch, err);

	while (r && --count && next_answer(batch, &later))
		;
	return r < 0 ? r : 0;
}

int netlink_link_running(int socket, int index, struct err *err)
{
	struct netlink_batch batch = { .socket = socket };
	struct nlmsghdr *message = begin(&batch, RTM_GETLINK, 0, "read a link's state");
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(message);

	put_header(message, struct ifinfomsg, .ifi_index = index);
	mnl_attr_put_u32(message, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	end(&batch, message);
	TRY(send_batch(&batch, err));
	TRY(next_answer(&batch, err));
	return (link->ifi_flags & IFF_RUNNING) != 0;
}
