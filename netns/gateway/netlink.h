/* Links, addresses, routes and rules, sent to the kernel in batches. libmnl sits behind this file. */
#pragma once

#include "base/err.h"
#include "spec/net/address.h"

/* Start from { .socket = FD }. Nothing happens until netlink_commit, which empties it again. */
struct netlink_batch {
	int socket;
	unsigned count;
	size_t len;
	const char *actions[12]; /* for the message, by sequence number */
	_Alignas(8) char bytes[2048];
};

/* A routing socket in the caller's namespace, or a negative errno. */
int netlink_open(void);

/* The gateway's end here, and eth0 in the namespace PEER. */
void netlink_add_veth(struct netlink_batch *batch, int peer);
/* No link-local IPv6 address, and so none of the timers and packets that come with one. */
void netlink_quiet_link(struct netlink_batch *batch, int index);
void netlink_link_up(struct netlink_batch *batch, int index);
void netlink_add_address(struct netlink_batch *batch, int index, const struct address *address,
			 unsigned bits);

struct netlink_route {
	int family, index;
	uint32_t table;		    /* 0: the main one */
	bool local;		    /* deliver to this namespace's sockets */
	const struct address *to;   /* NULL: everything */
	const struct address *via;  /* or NULL */
	const struct address *from; /* the source that a socket gets; or NULL */
	bool across; /* the veth pair has no congestion, so TCP gets the cheapest control, which does not pace
		      */
};

void netlink_add_route(struct netlink_batch *batch, const struct netlink_route *route);
void netlink_remove_route(struct netlink_batch *batch, const struct netlink_route *route);

/* After the main table, looks what goes to PORT up in TABLE. */
void netlink_add_port_rule(struct netlink_batch *batch, int family, uint8_t protocol, uint16_t port,
			   uint32_t table);
/* After every other rule, drops a packet in silence. */
void netlink_add_last_rule(struct netlink_batch *batch, int family);

/* The kernel carries out every message; the error is the first one's that failed. */
int netlink_commit(struct netlink_batch *batch, struct err *err);

/* 1 if the link can send, 0 if not yet. */
int netlink_link_running(int socket, int index, struct err *err);
