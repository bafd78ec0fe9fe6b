/* Where an HTTP/1 message's body ends. It keeps no bytes, so the stream may be split anywhere. */
#pragma once

#include "netns/wire/http.h"

enum http_body_state {
	BODY_DONE,
	BODY_BAD,
	BODY_SIZED,
	BODY_UNTIL_CLOSE,
	BODY_CHUNK,
	BODY_CHUNK_END,
	BODY_SIZE_START,
	BODY_SIZE,
	BODY_SIZE_END,
	BODY_EXTENSION,
	BODY_TRAILER_START,
	BODY_TRAILER_NAME,
	BODY_TRAILER_VALUE,
};

/* The zero value is a body that is over. */
struct http_body {
	enum http_body_state state;
	uint64_t left;	   /* this many bytes of content come next */
	uint64_t size;	   /* of the chunk whose line is being read */
	uint32_t overhead; /* the bytes since the last content */
	bool owes_lf;
};

/* BODILESS: it answers HEAD. An ambiguous head gives BODY_BAD. */
struct http_body http_body_of(const struct http_head *head, bool bodiless);
/*
 * Takes bytes from IN up to the end of the next run of content, which it returns, or of the body. Chunks
 * need CRLF, and 64 KiB of sizes, extensions or trailers in a row are too many.
 */
struct bytes http_body_read(struct http_body *body, struct bytes *in);
/* COUNT bytes, at most `left`, went by unseen. */
void http_body_skip(struct http_body *body, uint64_t count);

static inline bool http_body_goes_on(const struct http_body *body)
{
	return body->state > BODY_BAD;
}
