/* The heads of HTTP/1 messages. http_body.h finds the end of what follows. */
#pragma once

#include "base/file.h"
#include "netns/wire/reader.h"
#include "spec/net/endpoint.h"

enum {
	HTTP_HEAD_MAX = 65536 /* with this many bytes the result is never PARSE_MORE */
};

enum http_form {
	HTTP_ORIGIN,   /* GET /path, and OPTIONS * */
	HTTP_ABSOLUTE, /* GET http://host/path */
	HTTP_CONNECT,  /* CONNECT host:port */
};

/* The bytes point into the input, and have no NUL after them. */
struct http_head {
	size_t len; /* through the empty line */
	enum http_form form;
	struct bytes method, version;
	struct bytes path;	/* with its query; may be empty in absolute form */
	struct bytes headers;	/* the lines between the first and the empty one */
	bool https;		/* absolute form's scheme */
	struct endpoint target; /* absolute form and CONNECT; it always has a port */
	bool has_host;
	struct endpoint host; /* the Host header; its port may be 0 */
	unsigned status;      /* 0 in a request */
	struct bytes phrase;

	bool chunked, has_length, coded; /* coded: it has a Transfer-Encoding */
	uint64_t length;
	bool closes, bare_lf;
	struct bytes upgrade;  /* the last such field's value */
	const char *ambiguity; /* why two readers could disagree on the body's end, or NULL */
};

/* Refuses what servers read in different ways: two Host headers, folded lines, space before a colon, a lone
 * CR. */
enum parse http_parse_request(const void *bytes, size_t len, struct http_head *head);

/*
 * For the proxy: an absolute-form HEAD as the server should get it, in origin form, with the URL's host as
 * Host, with "Connection: close" unless it is an upgrade, and without Proxy-* headers. Returns the length, or
 * 0 if SIZE is too small; head->len + HTTP_REWRITE_EXTRA is enough.
 */
enum {
	HTTP_REWRITE_EXTRA = 64
};
size_t http_build_origin_form(const struct http_head *head, char *out, size_t size);

/* One head, which may be an interim one. Lines that are no fields are passed over. */
enum parse http_parse_response(const void *bytes, size_t len, struct http_head *head);
/* Passes over interim heads, which count in head->len. */
enum parse http_parse_final_response(const void *bytes, size_t len, struct http_head *head);

/* These return the length, or 0 if SIZE is too small. LOGIN is "user:password", or NULL. */
size_t http_build_connect(const struct endpoint *target, const char *login, char *out, size_t size);
/* A whole answer with the plain-text body "hedgerow: TEXT\n", which closes the connection. */
size_t http_build_refusal(unsigned code, const char *text, char *out, size_t size);

const char *http_status_phrase(unsigned code);

#define HTTP_CONNECTED "HTTP/1.1 200 Connection established\r\n\r\n"
