/* The name check: which hosts do a client's first bytes name? */
#pragma once

#include "netns/wire/http.h"

enum {
	OPENING_MAX = HTTP_HEAD_MAX
};

enum opening_kind {
	OPENING_OTHER,
	OPENING_TLS,
	OPENING_HTTP,
	OPENING_HTTP2 /* cleartext, whose hosts are not read */
};

struct opening {
	enum opening_kind kind;	  /* set with PARSE_BAD too */
	bool likely;		  /* with PARSE_MORE: so far it is what usual TLS or HTTP clients send */
	size_t host_count;	  /* check each */
	struct endpoint hosts[2]; /* a server name; or a Host header, and an absolute URL's host. No ports */
};

/*
 * PARSE_DONE with OPENING_OTHER: neither TLS nor HTTP. PARSE_MORE with OPENING_OTHER: it could still become
 * either, but no server can act on it as such, so these bytes may be passed on. PARSE_BAD: TLS or HTTP, but
 * malformed or too long, so end the connection.
 */
enum parse opening_parse(const void *bytes, size_t len, struct opening *opening);
