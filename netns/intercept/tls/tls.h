/* TLS on both sides of the interceptor. OpenSSL sits behind this file. */
#pragma once

#include "netns/intercept/internal.h"

/* Reads OpenSSL's configuration and makes the key of the run's CA, which stays in this process. Opens files.
 */
int tls_begin(struct err *err);
/* Makes that CA. */
int tls_prepare(struct arena *arena, const struct setup *setup, struct err *err);

/* The sandbox's trust files, as launch.h describes them. Only certificates are copied from the set-up's PEM.
 */
void tls_export_trust(struct buffer *bundle, struct buffer *extra, struct buffer *java);
bool tls_export_nss(struct buffer *out);

/* A non-blocking socket, plain until a handshake starts on it. Start from { .fd = FD }. */
struct tls_stream {
	int fd;
	struct ssl_st *ssl;
	short read_waits, write_waits; /* the poll events that the last STREAM_AGAIN waits for */
	size_t sealed;		       /* of a write that waits: the bytes that are in records already */
	/* For serving: asked during the handshake of a client that offers HTTP/2. ONLY: it offers no HTTP/1.
	 */
	bool (*takes_http2)(struct tls_stream *stream, bool only);
};

enum {
	STREAM_BATCH = 128 * 1024 /* so much is best read, and written, at once */
};

enum {
	STREAM_END = 0,
	STREAM_AGAIN = -1,
	STREAM_FAILED = -2
};

/* Set the stream up as TARGET's server, or as its client. The client verifies the server; nothing turns that
 * off. */
bool stream_serve(struct tls_stream *stream, const struct endpoint *target);
bool stream_connect(struct tls_stream *stream, const struct endpoint *target, bool offer_http2);
/* Returns 1 when it is done; STREAM_AGAIN waits for `read_waits`. */
int stream_handshake(struct tls_stream *stream);
bool stream_is_http2(const struct tls_stream *stream);
/* Why the handshake failed, and whether that was over a certificate. */
const char *stream_failure(const struct tls_stream *stream, bool *untrusted);

/* These return a length or a STREAM_ value. A write that must wait is repeated with the same bytes first. */
ssize_t stream_read(struct tls_stream *stream, void *bytes, size_t size);
ssize_t stream_write(struct tls_stream *stream, const void *bytes, size_t len);
/* Ends the sending side. Returns STREAM_END or STREAM_AGAIN. */
int stream_shut(struct tls_stream *stream);
void stream_close(struct tls_stream *stream);
