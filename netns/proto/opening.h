/* The name check: which hosts do a client's first bytes name? */
#pragma once

#include "netns/proto/http.h"

enum {
	OPENING_MAX = HTTP_HEAD_MAX
};

enum opening_kind {
	OPENING_OTHER,
	OPENING_TLS,
	OPENING_HTTP
};

struct opening {
	enum opening_kind kind;	  /* set with PARSE_BAD too */
	size_t host_count;	  /* check each */
	struct endpoint hosts[2]; /* a server name; or a Host header, and an absolute URL's host. No ports */
};

/*
 * PARSE_DONE with OPENING_OTHER: neither TLS nor HTTP, which for binary protocols, ssh and line protocols is
 * known by the end of their first message. PARSE_BAD: TLS or HTTP, but malformed or too long, so end the
 * connection.
 */
enum parse opening_parse(const void *bytes, size_t len, struct opening *opening);
