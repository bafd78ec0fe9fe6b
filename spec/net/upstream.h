/* A company's proxy, through which allowed connections are chained. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/err.h"

enum upstream_kind {
	UPSTREAM_HTTP,
	UPSTREAM_HTTPS,
	UPSTREAM_SOCKS5H,
	UPSTREAM_SOCKS5, /* it is given addresses, and no names */
};

#define UPSTREAM_FORM "SCHEME://[USER:PASSWORD@]HOST:PORT, where SCHEME is http, https, socks5h or socks5"

struct upstream {
	enum upstream_kind kind;
	char host[256]; /* a name, or an address without brackets; empty: no proxy */
	uint16_t port;
	char login[512]; /* USER:PASSWORD, decoded; or empty */
};

/* Reads [SCHEME://][USER:PASSWORD@]HOST[:PORT][/]. The message quotes nothing of URL, which may be secret. */
int upstream_parse(const char *url, struct upstream *upstream, struct err *err);

/* "SCHEME://HOST:PORT", without the login. */
struct upstream_text {
	char text[280];
};

struct upstream_text upstream_format(const struct upstream *upstream);

/*
 * The variable that names the proxy for port 80 or, without PLAIN, for the other ports; or NULL. Its own
 * comes first, then ALL_PROXY, then the other ports'. Lower case wins, and an empty one counts as unset.
 */
const char *upstream_variable(bool plain, char *(*get)(const char *name));

/* The variables that say who may certify an https:// proxy. Each holds a file, or folders between colons. */
extern const char *const upstream_trust_variables[3];

/*
 * Whether a NO_PROXY list exempts HOST, a lower-case name or an address without brackets. The items, between
 * commas or spaces, are "*", a domain (which covers all below it), an address or a range, each with an
 * optional :PORT.
 */
bool upstream_bypassed(const char *no_proxy, const char *host, uint16_t port);
