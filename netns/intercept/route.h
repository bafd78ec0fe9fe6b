/* What the pure parts know of one connection. */
#pragma once

#include "netns/intercept/setup.h"

struct route {
	const struct setup *setup;
	struct endpoint target;
	/* For rules and credentials: the target, but on the loopback the address that was dialled. */
	struct endpoint judged;
	bool restricted; /* methods and paths apply */
	bool secure;	 /* TLS on both sides, and the server's is verified before a byte is sent */
};

/* Whether HOST names the target. localhost, 127.0.0.1 and ::1 are one host; a missing port agrees. */
bool route_agrees(const struct route *route, const struct endpoint *host);
bool route_is_localhost(const struct endpoint *host);

bool route_receives(const struct route *route, const struct secret *secret);
bool route_has_secrets(const struct route *route);

/* Appends a header's value with the real values that ROUTE receives in place of their stand-ins, if any. */
bool route_substitute(const struct route *route, struct bytes value, struct buffer *out);
