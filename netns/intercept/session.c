#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "netns/confine/helper.h"
#include "netns/intercept/exchange.h"
#include "netns/intercept/login_call.h"
#include "netns/intercept/tls/tls.h"
#include "netns/wire/tls.h"

enum {
	SESSIONS_MAX = 1024,
	READ_SIZE = 16 * 1024, /* a TLS record */
	HANDSHAKE_MS = 30000,
	LINGER_MS = 5000,
	TLS_FIRST_BYTE = 22,
};

struct peer {
	struct tls_stream stream;
	struct direction *from, *to;
	short waits;
	bool shut; /* we have ended our sending */
};

struct session {
	struct exchange exchange;
	struct peer client, server;
	bool server_ready; /* it may be read and written */
};

static atomic_uint sessions;

static void report(uint32_t type, const struct intercept_record *record)
{
	/* No request goes on unrecorded. Without the forwarder, the main thread ends the process. */
	if (msg_send(INTERCEPT_FD_CHANNEL, type, record, sizeof(*record)) == 0 || type != INTERCEPT_REQUEST)
		return;
	shutdown(INTERCEPT_FD_CHANNEL, SHUT_RDWR);
	for (;;)
		poll(NULL, 0, -1);
}

/* False at the deadline, or once the forwarder has closed its end, which is how it cuts a connection. */
static bool await(const struct session *session, const struct peer *peer, short events, uint64_t deadline)
{
	struct pollfd watch[] = { { peer->stream.fd, events }, { session->client.stream.fd } };
	uint64_t now = now_ms();

	return now < deadline && poll(watch, 2, (int)(deadline - now)) > 0 && watch[0].revents;
}

static bool shake_hands(const struct session *session, struct peer *peer)
{
	uint64_t deadline = now_ms() + HANDSHAKE_MS;
	int result;

	while ((result = stream_handshake(&peer->stream)) == STREAM_AGAIN)
		if (!await(session, peer, peer->stream.read_waits, deadline))
			break;
	return result == 1;
}

/* The forwarder knows the host's loopback by its port alone; the client's server name tells which name to
 * verify. */
static void settle_localhost(struct session *session)
{
	struct endpoint *target = &session->exchange.destination.target;
	char bytes[TLS_HELLO_MAX];
	struct tls_hello hello;

	if (!destination_is_localhost(target))
		return;

	ssize_t len = recv(session->client.stream.fd, bytes, sizeof(bytes), MSG_PEEK);

	if (len <= 0 || tls_parse_hello(bytes, (size_t)len, &hello) != PARSE_DONE)
		return;
	if (hello.has_name && destination_is_localhost(&hello.server))
		*target = (struct endpoint){ hello.server.named, hello.server.name, hello.server.address,
					     target->port };
	else if (target->named)
		*target = (struct endpoint){ .address = address_from_v4("\x7f\0\0\1"), .port = target->port };
}

static void accept_tls(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	struct tls_stream *stream = &session->client.stream;
	bool untrusted;

	settle_localhost(session);
	exchange->destination.secure = true;
	if (stream_serve(stream, &exchange->destination.target) && shake_hands(session, &session->client))
		return;

	const char *cause = stream_failure(stream, &untrusted);

	exchange->closing = true;
	if (stream->only_http2)
		exchange_fail(exchange, NEEDS_HTTP1);
	else if (untrusted)
		exchange_fail(exchange,
			      "the client does not trust this run's CA (%s); have it read $SSL_CERT_FILE",
			      cause);
}

/* Only for a request that was allowed, so that a refused one shows the server nothing. */
static void connect_tls(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	struct tls_stream *stream = &session->server.stream;
	bool untrusted;

	session->server_ready = stream_connect(stream, &exchange->destination.target) &&
				shake_hands(session, &session->server);
	if (session->server_ready)
		return;

	const char *cause = stream_failure(stream, &untrusted);

	if (untrusted)
		exchange_fail(
			exchange,
			"the server's certificate is not trusted (%s); add its CA to the host's trust store "
			"or to SSL_CERT_FILE",
			cause);
	else
		exchange_fail(exchange, "the TLS handshake with the server failed (%s)", cause);
}

/* Whoever speaks first shows the protocol. Where only a credential is at stake, all but TLS passes untouched.
 */
static void begin(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	struct pollfd watch[] = { { session->client.stream.fd, POLLIN },
				  { session->server.stream.fd, POLLIN } };
	char first = 0;

	poll(watch, 2, -1);
	if (recv(watch[0].fd, &first, 1, MSG_PEEK) == 1 && first == TLS_FIRST_BYTE) {
		accept_tls(session);
		return;
	}
	session->server_ready = true;
	if (!exchange->destination.restricted)
		exchange->tunnel = true;
	else if (!first && recv(watch[1].fd, &first, 1, MSG_PEEK) == 1)
		exchange_fail(exchange,
			      "the server does not speak HTTP, which alone reaches a host with method or "
			      "path rules");
}

/* Each of these returns whether something changed, and otherwise notes what it waits for. */
static bool receive(struct exchange *exchange, struct peer *peer)
{
	struct direction *from = peer->from;

	if (!exchange_wants(exchange, from))
		return false;

	ssize_t got = stream_read(&peer->stream, buffer_room(&from->in, READ_SIZE), READ_SIZE);

	if (got == STREAM_AGAIN) {
		peer->waits |= peer->stream.read_waits;
		return false;
	}
	if (got > 0)
		from->in.len += (size_t)got;
	else
		from->ended = true;
	exchange_advance(exchange);
	return true;
}

/* A server that stops reading may still have answered, so a failed write only drops the bytes. */
static bool deliver(struct peer *peer, bool last)
{
	struct buffer *out = &peer->to->out;

	if (out->len == 0 && (!last || peer->shut))
		return false;

	ssize_t sent =
		out->len ? stream_write(&peer->stream, out->data, out->len) : stream_shut(&peer->stream);

	if (sent == STREAM_AGAIN) {
		peer->waits |= peer->stream.write_waits;
		return false;
	}
	peer->shut = peer->shut || sent <= 0;
	buffer_drop(out, sent > 0 ? (size_t)sent : out->len);
	return true;
}

/* The refresh token that went out is spent, so the new one must be read whatever becomes of the client. */
static void await_tokens(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	struct peer *server = &session->server;
	uint64_t deadline = now_ms() + LOGIN_CALL_MS;

	if (!session->server_ready)
		connect_tls(session);
	while (exchange_awaits_tokens(exchange)) {
		uint64_t now = now_ms();

		server->waits = 0;
		if (now >= deadline)
			exchange_fail(exchange, "the token endpoint has not answered for a minute");
		else if (!deliver(server, false) && !receive(exchange, server))
			poll(&(struct pollfd){ server->stream.fd, server->waits }, 1, (int)(deadline - now));
	}
}

static bool step(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	struct peer *client = &session->client, *server = &session->server;
	bool tunnel = exchange->tunnel, moved = receive(exchange, client);

	if (exchange_awaits_tokens(exchange))
		await_tokens(session);
	if (!session->server_ready && exchange->request.out.len > 0)
		connect_tls(session);
	if (session->server_ready && !exchange->closing) {
		moved |= deliver(server, tunnel && exchange->request.ended);
		moved |= receive(exchange, server);
	}
	return deliver(client, exchange->closing || (tunnel && exchange->response.ended)) || moved;
}

static bool is_over(const struct session *session)
{
	return session->client.shut &&
	       (session->exchange.closing || session->server.shut || !session->exchange.response.ended);
}

static void relay(struct session *session)
{
	struct peer *client = &session->client, *server = &session->server;

	while (exchange_awaits_tokens(&session->exchange) || !is_over(session)) {
		client->waits = 0;
		server->waits = session->server_ready || session->exchange.closing ? 0 : POLLRDHUP;
		if (step(session))
			continue;

		struct pollfd watch[] = {
			{ client->shut && !client->waits ? -1 : client->stream.fd, client->waits },
			{ server->waits ? server->stream.fd : -1, server->waits },
		};

		if (poll(watch, 2, -1) < 0 || (watch[0].revents & POLLHUP && !client->shut))
			return;
		/* A client that connected ahead of need must learn that the server gave up waiting. */
		if (!session->server_ready && watch[1].revents)
			session->exchange.closing = true;
	}
}

/* Closing with unread bytes would reset the connection, and a client that is still sending would lose our
 * answer. */
static void linger(struct session *session)
{
	uint64_t deadline = now_ms() + LINGER_MS;
	char bytes[READ_SIZE];

	while (await(session, &session->client, POLLIN, deadline) &&
	       read(session->client.stream.fd, bytes, sizeof(bytes)) > 0)
		;
}

static void session_free(struct session *session)
{
	stream_close(&session->client.stream);
	stream_close(&session->server.stream);
	exchange_free(&session->exchange);
	free(session);
	sessions--;
}

static void *session_run(void *argument)
{
	struct session *session = argument;

	begin(session);
	relay(session);
	stream_close(&session->server.stream);
	linger(session);
	session_free(session);
	return NULL;
}

void session_start(const struct setup *setup, const struct intercept_connection *connection, int client,
		   int server)
{
	struct session *session = heap_zeroed(sizeof(*session));
	struct exchange *exchange = &session->exchange;

	exchange->destination = (struct destination){ setup, connection->target, connection->judged,
						      connection->restricted, .secrets = &setup->secrets };
	exchange->report = report;
	http1_open(exchange);
	session->client = (struct peer){ { client }, &exchange->request, &exchange->response };
	session->server = (struct peer){ { server }, &exchange->response, &exchange->request };
	if (sessions++ < SESSIONS_MAX && helper_start_thread(session_run, session))
		return;
	exchange_fail(exchange, "no room for another intercepted connection; the limit is %d at once",
		      SESSIONS_MAX);
	session_free(session);
}
