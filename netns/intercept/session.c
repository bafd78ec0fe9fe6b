#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "netns/confine/helper.h"
#include "netns/intercept/exclusive/exclusive.h"
#include "netns/intercept/session.h"

enum {
	SESSIONS_MAX = 1024,
	READ_SIZE = 16 * 1024, /* a TLS record */
	OPENING_MS = 30000,
	LINGER_MS = 5000,
	TLS_FIRST_BYTE = 22,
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

bool session_await(const struct session *session, const struct peer *peer, short events)
{
	struct pollfd watch[] = { { peer->stream.fd, events }, { session->client.stream.fd } };
	uint64_t now = now_ms();

	return now < session->deadline && poll(watch, 2, (int)(session->deadline - now)) > 0 &&
	       watch[0].revents;
}

/* Reads until the client's bytes tell. No web server speaks first. */
static bool is_other_protocol(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	struct buffer *in = &exchange->request.in;
	struct pollfd watch[] = { { session->client.stream.fd, POLLIN },
				  { session->server.stream.fd, POLLIN } };
	enum parse result = exclusive_applies(&exchange->destination) ? PARSE_MORE : PARSE_DONE;

	while (result == PARSE_MORE && poll(watch, 2, in->len ? OPENING_MS : -1) > 0) {
		if (!watch[0].revents)
			return in->len == 0;
		ssize_t got = read(watch[0].fd, buffer_room(in, READ_SIZE), READ_SIZE);

		if (got <= 0)
			return got == 0;
		in->len += (size_t)got;
		result = exclusive_is_other_protocol(&exchange->destination, buffer_bytes(in));
	}
	return result == PARSE_DONE;
}

/* Whoever speaks first shows the protocol. Where only a credential is at stake, all but TLS and HTTP passes
 * untouched.
 */
static void begin(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	struct pollfd watch[] = { { session->client.stream.fd, POLLIN },
				  { session->server.stream.fd, POLLIN } };
	char first = 0;

	poll(watch, 2, -1);
	if (recv(watch[0].fd, &first, 1, MSG_PEEK) == 1 && first == TLS_FIRST_BYTE) {
		handshake_with_client(session);
		return;
	}
	session->server_ready = true;
	exchange->tunnel = !exchange->destination.restricted && is_other_protocol(session);
	(http_starts(buffer_bytes(&exchange->request.in), "PRI * HTTP/2") ? http2_open
									  : http1_open)(exchange);
	if (exchange->destination.restricted && !first && recv(watch[1].fd, &first, 1, MSG_PEEK) == 1)
		exchange_fail(exchange,
			      "the server does not speak HTTP, which alone reaches a host with method or "
			      "path rules, or push");
	exchange_advance(exchange);
}

/* Each of these returns whether something changed, and otherwise notes what it waits for. */
static bool receive(struct exchange *exchange, struct peer *peer)
{
	struct direction *from = peer->from;

	if (!exchange_wants(exchange, from))
		return false;

	size_t before = from->in.len;
	ssize_t got;

	do {
		got = stream_read(&peer->stream, buffer_room(&from->in, READ_SIZE), READ_SIZE);
		from->in.len += got > 0 ? (size_t)got : 0;
	} while (got == READ_SIZE && from->in.len < STREAM_BATCH);
	if (got == STREAM_AGAIN && from->in.len == before) {
		peer->waits |= peer->stream.read_waits;
		return false;
	}
	from->ended = got == STREAM_END || got == STREAM_FAILED;
	exchange_advance(exchange);
	return true;
}

/* A server that stops reading may still have answered, so a failed write only drops the bytes. */
static bool deliver(struct exchange *exchange, struct peer *peer, bool last)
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
	if (out->len == 0 && !exchange->closing)
		exchange_advance(exchange);
	return true;
}

static bool step(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	struct peer *client = &session->client, *server = &session->server;
	bool tunnel = exchange->tunnel, moved = receive(exchange, client);

	if (!session->server_ready && exchange->request.out.len > 0) {
		handshake_with_server(session, false);
		if (*session->failure)
			exchange_fail(exchange, "%s", session->failure);
	}
	if (session->server_ready && !exchange->closing) {
		moved |= deliver(exchange, server, tunnel && exchange->request.ended);
		moved |= receive(exchange, server);
	}
	return deliver(exchange, client, exchange->closing || (tunnel && exchange->response.ended)) || moved;
}

static bool is_over(const struct session *session)
{
	return session->client.shut &&
	       (session->exchange.closing || session->server.shut || !session->exchange.response.ended);
}

/* A refresh token that went out is spent, so the new one is awaited whatever becomes of the client. */
static void relay(struct session *session)
{
	struct exchange *exchange = &session->exchange;
	struct peer *client = &session->client, *server = &session->server;
	bool client_gone = false;

	while (exchange_awaits_tokens(exchange) || !(client_gone || is_over(session))) {
		int limit_ms = exchange_time_call(exchange);

		client->waits = 0;
		server->waits =
			session->server_ready || *session->failure || exchange->closing ? 0 : POLLRDHUP;
		if (step(session))
			continue;

		struct pollfd watch[] = {
			{ client_gone || (client->shut && !client->waits) ? -1 : client->stream.fd,
			  client->waits },
			{ server->waits ? server->stream.fd : -1, server->waits },
		};

		if (poll(watch, 2, limit_ms) < 0)
			return;
		client_gone |= watch[0].revents & POLLHUP && !client->shut;
		/* A client that connected ahead of need must learn that the server gave up waiting. */
		if (!session->server_ready && watch[1].revents)
			exchange->closing = true;
	}
}

/* Closing with unread bytes would reset the connection, and a client that is still sending would lose our
 * answer. */
static void linger(struct session *session)
{
	char bytes[READ_SIZE];

	session->deadline = now_ms() + LINGER_MS;
	while (session_await(session, &session->client, POLLIN) &&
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

	exchange->destination = (struct destination){ setup,
						      connection->target,
						      connection->judged,
						      connection->restricted,
						      .secrets = &setup->secrets,
						      .short_names = connection->short_names };
	exchange->report = report;
	session->client = (struct peer){ { client }, &exchange->request, &exchange->response };
	session->server = (struct peer){ { server }, &exchange->response, &exchange->request };
	if (sessions++ < SESSIONS_MAX && helper_start_thread(session_run, session))
		return;
	exchange_fail(exchange, "no room for another intercepted connection; the limit is %d at once",
		      SESSIONS_MAX);
	session_free(session);
}
