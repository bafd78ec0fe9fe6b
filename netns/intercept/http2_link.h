/*
 * One side's HTTP/2 connection: frames, header compression and flow control. nghttp2 sits behind this file.
 *
 * A peer may send only as much on a stream as we have credited. The connection's own window is always open,
 * so a stream that nobody reads holds up no other.
 */
#pragma once

#include "netns/intercept/buffer.h"
#include "netns/intercept/message.h"

enum {
	HTTP2_STREAMS_MAX = 256,
	HTTP2_NO_ERROR = 0,
	HTTP2_INTERNAL_ERROR = 2,
	HTTP2_CANCEL = 8,
};

/* The zero value is closed. Its owner keeps it in place while it is open. */
struct http2_stream {
	int32_t id;
	bool open, reset;
	uint32_t code; /* with which it was closed */

	struct buffer out;
	bool ending, ended; /* nothing follows `out`; and the peer has been told so */
	struct fields trailers;

	size_t owed;	      /* bytes received, and not yet credited */
	size_t extra, passed; /* what its window has grown by, and the bytes since it last did */
};

struct http2_link;

/* What the peer sent. A malformed message closes its stream, with no `end`. */
struct http2_events {
	struct http2_stream *(*opened)(struct http2_link *link); /* NULL refuses it */
	/* Trailers too. FIELDS last for the call; NULL if they are over 64 KiB. */
	void (*head)(struct http2_link *link, struct http2_stream *stream, struct fields *fields, bool end);
	void (*data)(struct http2_link *link, struct http2_stream *stream, struct bytes piece);
	void (*end)(struct http2_link *link, struct http2_stream *stream);
	void (*fault)(struct http2_link *link, const char *what);
};

/* Start from { .events = ..., .owner = ... }. */
struct http2_link {
	const struct http2_events *events;
	void *owner;
	bool broken;	 /* nothing more will be read */
	bool going_away; /* the peer takes no new streams */

	struct nghttp2_session *session;
	struct buffer *out;
	struct arena scratch;
	struct fields fields;
	size_t fields_size, extra;
	uint32_t limit;
	bool settled, dismissed;
};

void http2_link_open(struct http2_link *link, bool serving, struct buffer *out);
void http2_link_close(struct http2_link *link);
/* Takes all of IN. */
void http2_link_read(struct http2_link *link, struct buffer *in);
/* Fills `out`, to about 64 KiB. */
void http2_link_write(struct http2_link *link);
/* Has the peer of LINK open no more streams at once than the peer of OTHER takes. */
void http2_link_follow_limit(struct http2_link *link, const struct http2_link *other);
/* Tells the peer to open no more streams. */
void http2_link_dismiss(struct http2_link *link);

enum http2_head {
	HTTP2_INTERIM,
	HTTP2_WITH_BODY,
	HTTP2_ALONE
};

/* A head on a stream that has no id opens it. */
void http2_send_head(struct http2_link *link, struct http2_stream *stream, const struct fields *fields,
		     enum http2_head kind);
void http2_send_data(struct http2_link *link, struct http2_stream *stream, struct bytes piece, bool end);
void http2_send_reset(struct http2_link *link, struct http2_stream *stream, uint32_t code);
/* Whether all has been written that the peer's windows take. */
bool http2_is_flushed(const struct http2_link *link, const struct http2_stream *stream);
/* Credits what the stream has received, but for the WAITING bytes that are still with us. */
void http2_credit(struct http2_link *link, struct http2_stream *stream, size_t waiting);
/* Before a closed stream is freed. */
void http2_forget(struct http2_link *link, struct http2_stream *stream);
