/* What the pure parts know of one connection. */
#pragma once

#include "netns/intercept/setup.h"

struct destination {
	const struct setup *setup;
	struct endpoint target;
	/* For rules and credentials: the target, but on the loopback the address that was dialled. */
	struct endpoint judged;
	bool restricted; /* methods and paths apply */
	bool secure;	 /* TLS on both sides, and the server's is verified before a byte is sent */
};

/* Whether HOST names the target. localhost, 127.0.0.1 and ::1 are one host; a missing port agrees. */
bool destination_agrees(const struct destination *destination, const struct endpoint *host);
bool destination_is_localhost(const struct endpoint *host);

bool destination_receives(const struct destination *destination, const struct secret *secret);
bool destination_has_secrets(const struct destination *destination);

/* Appends a header's value with the real values that DESTINATION receives in place of their stand-ins, if
 * any. */
bool destination_substitute(const struct destination *destination, struct bytes value, struct buffer *out);
