/*
 * What the gateway dropped. A SYN to a place that is allowed opens that place, and is sent again from the
 * sandbox's side. Everything else is refused with a reset or an ICMP error, so that nothing waits.
 */
#pragma once

enum {
	PORTS_MAX = 4096,
	PLACES_MAX = 131072, /* pairs of an address and a port */
};

/* Takes the two packet sockets. Returns 0 or a negative errno. */
int tap_start(int tap, int replay);
