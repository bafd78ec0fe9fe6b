/*
 * The gateway: a network namespace whose only link leads to the sandbox, so that nothing done to either side
 * opens a way out. It has no address and drops every packet in silence, until a route delivers one address
 * and port to the listener for that port. Its user namespace is a sibling of the sandbox's, and the caller,
 * as its owner, holds every capability over it from outside.
 */
#pragma once

#include "netns/wire/protocol.h"

struct gateway {
	int namespace, netlink;
	int inner;  /* a netlink socket in the sandbox, until the link carries IPv6 */
	int tap;    /* a packet socket on the gateway's end of the link */
	int replay; /* a packet socket on the sandbox's end, which only sends */
	int dns;    /* receives what goes to UDP port 53 of any IPv4 address */
};

int gateway_create(struct gateway *gateway, struct err *err);

/* Links the network namespace SANDBOX to it. */
int gateway_attach(struct gateway *gateway, int sandbox, struct err *err);

/* From now on the link carries IPv6 too, if the kernel has it. */
void gateway_add_ipv6(struct gateway *gateway);

/* Returns the listener for PLACE's port and address family. */
int gateway_listen(const struct gateway *gateway, const struct address_port *place, struct err *err);

/* From now on, what goes to PLACE reaches that listener. */
int gateway_route(const struct gateway *gateway, const struct address_port *place, struct err *err);
