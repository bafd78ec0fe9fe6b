/*
 * The two TLS handshakes. Both sides speak the same version of HTTP, so for a client that offers HTTP/2 the
 * server is asked first. Otherwise its handshake waits for a request that is allowed.
 */
#include <stdio.h>

#include "base/units.h"
#include "netns/intercept/session.h"
#include "netns/wire/tls.h"

enum {
	HANDSHAKE_MS = 30000
};

/* The server's may run within the client's, and takes none of its time. */
static bool shake_hands(struct session *session, struct peer *peer)
{
	int result;

	session->deadline = now_ms() + HANDSHAKE_MS;
	while ((result = stream_handshake(&peer->stream)) == STREAM_AGAIN)
		if (!session_await(session, peer, peer->stream.read_waits))
			break;
	session->deadline = now_ms() + HANDSHAKE_MS;
	return result == 1;
}

/*
 * Returns the name for our certificate, which may be the short one that the client used. The forwarder knows
 * the host's loopback by its port alone, so there the client's server name also tells which name to verify.
 */
static struct endpoint settle_name(struct session *session)
{
	struct destination *destination = &session->exchange.destination;
	struct endpoint *target = &destination->target;
	char bytes[TLS_HELLO_MAX];
	struct tls_hello hello;

	if (!destination_is_localhost(target) && !destination->short_names.lens[0])
		return *target;

	ssize_t len = recv(session->client.stream.fd, bytes, sizeof(bytes), MSG_PEEK);

	if (len <= 0 || tls_parse_hello(bytes, (size_t)len, &hello) != PARSE_DONE)
		return *target;
	if (!destination_is_localhost(target))
		return hello.has_name && destination_is_short_name(destination, &hello.server) ? hello.server
											       : *target;
	if (hello.has_name && destination_is_localhost(&hello.server))
		*target = (struct endpoint){ hello.server.named, hello.server.name, hello.server.address,
					     target->port };
	else if (target->named)
		*target = (struct endpoint){ .address = address_from_v4("\x7f\0\0\1"), .port = target->port };
	return *target;
}

void handshake_with_server(struct session *session, bool offer_http2)
{
	struct tls_stream *stream = &session->server.stream;
	bool untrusted;

	if (session->server_ready || *session->failure)
		return;
	session->server_ready = stream_connect(stream, &session->exchange.destination.target, offer_http2) &&
				shake_hands(session, &session->server);
	if (session->server_ready)
		return;

	const char *cause = stream_failure(stream, &untrusted);

	snprintf(session->failure, sizeof(session->failure),
		 untrusted ? "the server's certificate is not trusted (%s); add its CA to the host's trust "
			     "store or to SSL_CERT_FILE"
			   : "the TLS handshake with the server failed (%s)",
		 cause);
}

/* If the server fails, the client is told why in whichever version it speaks. */
static bool takes_http2(struct tls_stream *client, bool only)
{
	struct session *session = (struct session *)client;

	handshake_with_server(session, true);
	if (!session->server_ready)
		return only;
	if (stream_is_http2(&session->server.stream))
		return true;
	if (only)
		exchange_fail(&session->exchange,
			      "the client insists on HTTP/2, which the server does not offer");
	return false;
}

void handshake_with_client(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	struct tls_stream *stream = &session->client.stream;
	struct endpoint shown = settle_name(session);
	bool untrusted;

	exchange->destination.secure = true;
	stream->takes_http2 = takes_http2;
	if (stream_serve(stream, &shown) && shake_hands(session, &session->client) &&
	    (!session->server_ready || stream_is_http2(stream) == stream_is_http2(&session->server.stream))) {
		(stream_is_http2(stream) ? http2_open : http1_open)(exchange);
		return;
	}

	const char *cause = stream_failure(stream, &untrusted);

	exchange->closing = true;
	/* A name constraint that permitted "wiki" would permit all of that top-level domain. */
	if (untrusted && destination_is_short_name(&exchange->destination, &shown))
		exchange_fail(exchange, "this run's CA vouches only for whole names; write %s in place of %s",
			      exchange->destination.target.name.text, shown.name.text);
	else if (untrusted)
		exchange_fail(exchange,
			      "the client does not trust this run's CA (%s); have it read $SSL_CERT_FILE",
			      cause);
}
