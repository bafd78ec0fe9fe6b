/* The veth pair between a sandbox and its gateway. */
#pragma once

#include "spec/net/synthetic_range.h"

#define GATEWAY_ADDRESS6 "fd68:6564:6765::1"
#define SANDBOX_ADDRESS6 "fd68:6564:6765::2"

/* Both ends have this address and ARP off, and such a device sends every frame to its own address. */
#define LINK_HARDWARE_ADDRESS "\x02\x68\x65\x64\x67\x65"

enum {
	OWN_HOP_LIMIT = 61, /* no system's default, so it marks the forwarder's packets */
	LINK_MTU = 65520,
	LOOPBACK_INDEX = 1,
	/* Above those of the tunnel devices that a new namespace may be born with. */
	GATEWAY_INDEX = 101,
	SANDBOX_INDEX = 102,
};

/* The services at GATEWAY_ADDRESS. */
enum {
	DNS_PORT = 53,
	PAGE_PORT = 80,
	SOCKS_PORT = 1080,
	HTTP_PROXY_PORT = 3128,
};
