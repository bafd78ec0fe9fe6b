/* What the gateway's packet socket sees: SYNs, and whatever is neither TCP nor DNS. */
#pragma once

#include "netns/wire/protocol.h"

enum {
	TAP_SNAP = 192, /* bytes of each packet */
	TAP_KNOWN_MAX = 32,
};

/* SYNs to the IPv4 places in KNOWN are left out, which saves a wake-up for each connection. */
int tap_filter_attach(int tap, const struct address_port *known, size_t count);
