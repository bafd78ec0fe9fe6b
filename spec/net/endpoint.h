/* Where a client asks to go: a name or an address, and a port. */
#pragma once

#include "spec/net/address.h"
#include "spec/net/hostname.h"

struct endpoint {
	bool named; /* which of the next two is set */
	struct hostname name;
	struct address address;
	uint16_t port; /* 0: none was given */
};

/* NAME, IPV4, IPV6 or [IPV6]. The port is left as it is. */
bool endpoint_parse_host(const char *bytes, size_t len, struct endpoint *endpoint);
/* HOST[:PORT] as in a URL or a Host header: IPv6 is in brackets. */
bool endpoint_parse(const char *bytes, size_t len, struct endpoint *endpoint);
/* 1 to 65535, in digits alone. */
bool port_parse(const char *bytes, size_t len, uint16_t *port);

bool endpoint_same_host(const struct endpoint *a, const struct endpoint *b);

struct endpoint_text {
	char text[HOSTNAME_MAX + sizeof(":65535")];
};

/* As endpoint_parse reads it, which is also the rule that allows it. */
struct endpoint_text endpoint_format(const struct endpoint *endpoint);
/* The host alone, without brackets. */
struct endpoint_text endpoint_format_host(const struct endpoint *endpoint);
