/* A company's HTTP proxy, through which allowed connections are chained. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/err.h"

struct upstream {
	char host[256]; /* a name, or an address without brackets; empty: no proxy */
	uint16_t port;
	char login[512]; /* USER:PASSWORD, decoded; or empty */
};

/* Reads [http://][USER:PASSWORD@]HOST[:PORT][/]. The message quotes nothing of URL, which may be secret. */
int upstream_parse(const char *url, struct upstream *upstream, struct err *err);

/* "http://HOST:PORT", without the login. */
struct upstream_text {
	char text[280];
};

struct upstream_text upstream_format(const struct upstream *upstream);

/*
 * Whether a NO_PROXY list exempts HOST, a lower-case name or an address without brackets. The items, between
 * commas or spaces, are "*", a domain (which covers all below it), an address or a range, each with an
 * optional :PORT.
 */
bool upstream_bypassed(const char *no_proxy, const char *host, uint16_t port);
