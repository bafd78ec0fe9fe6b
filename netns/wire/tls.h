/* The server name in a TLS ClientHello, however the hello is cut into records. */
#pragma once

#include "netns/wire/reader.h"
#include "spec/net/endpoint.h"

enum {
	TLS_HELLO_MAX = 16384 + 5 /* bytes on the wire; with this many the result is never PARSE_MORE */
};

struct tls_hello {
	bool has_name;
	struct endpoint server; /* without a port; some clients do send an address */
};

/* PARSE_BAD covers other protocols too: see opening.h. */
enum parse tls_parse_hello(const void *bytes, size_t len, struct tls_hello *hello);

/* A fatal access_denied alert. */
#define TLS_ALERT_DENIED "\x15\x03\x03\x00\x02\x02\x31"
