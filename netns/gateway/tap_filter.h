/* The socket filters that show a client's SYN to the forwarder, and keep it from the listener. */
#pragma once

#include "netns/wire/protocol.h"

enum {
	TAP_SNAP = 192, /* bytes of each packet */
	TAP_PORTS_MAX = 128,
};

/*
 * Binds the packet socket TAP to the link INDEX. It sees SYNs that are not the forwarder's, and on the
 * gateway's link also whatever is neither TCP nor DNS.
 */
int tap_bind(int tap, int index);

/* From now on the loopback's tap sees only SYNs to PORTS; or, if those are over TAP_PORTS_MAX, all again. */
int tap_narrow(int tap, const uint16_t *ports, size_t count);

/* LISTENER, for ADDRESS's family, drops each SYN that is not the forwarder's. Newer kernels ask for
 * CAP_NET_ADMIN. */
int tap_guard_listener(int listener, const struct address *address);
