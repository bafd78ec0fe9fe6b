#include "netns/forwarder/connection.h"

#include <netinet/tcp.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "netns/gateway/sockets.h"

enum {
	KEEPALIVE_SECONDS = 60
};

#define each_connection(item)                                    \
	for (struct connection *item = LIST_FIRST(&all), *next_; \
	     item && (next_ = LIST_NEXT(item, link), true); item = next_)

typedef enum connection_state step(struct connection *connection);

static step serve_dns, end_idle, start_outbound, start_asking, await_answer, watch_client, relay_bytes,
	keep_alive;

/* A state that `enter` always leaves needs no more. The deadline is HANDSHAKE_SECONDS after the accept or the
 * answer. */
static const struct {
	step *enter, *on_event, *on_deadline;
} states[STATE_ENDED] = {
	[STATE_DNS] = { NULL, serve_dns, end_idle },
	[STATE_PROXY_REQUEST] = { NULL, proxy_read_request, proxy_time_out },
	[STATE_SOCKS_REQUEST] = { proxy_read_socks_request, proxy_read_socks_request, proxy_time_out },
	[STATE_DECIDING] = { start_outbound },
	[STATE_ASKING] = { start_asking, await_answer },
	[STATE_RESOLVING] = { outbound_resolve, watch_client, outbound_time_out },
	[STATE_RESOLVING_UPSTREAM] = { outbound_resolve_upstream, watch_client, outbound_time_out },
	[STATE_DIALLING] = { outbound_dial, watch_client, outbound_time_out },
	[STATE_TUNNELLING] = { tunnel_request, tunnel_read_answer, outbound_time_out },
	[STATE_CONNECTED] = { outbound_finish },
	[STATE_RELAYING] = { relay_bytes, relay_bytes, keep_alive },
};

static LIST_HEAD(, connection) all;
static size_t count;

static void release(struct connection *connection)
{
	outbound_cancel(connection);
	name_check_cancel(connection);
	requests_cancel(connection);
	timer_stop(&connection->deadline);
	LIST_REMOVE(connection, link);
	count--;
	free(connection);
}

/* It may free the connection, so it is the last thing that a handler does. */
static void move(struct connection *connection, enum connection_state next)
{
	while (next != connection->state && next != STATE_ENDED) {
		connection->state = next;
		if (states[next].enter)
			next = states[next].enter(connection);
	}
	if (next == STATE_ENDED)
		release(connection);
}

static void on_client(struct watch *watch, uint32_t events)
{
	struct connection *connection = container_of(watch, struct connection, relay.client.watch);

	end_note(&connection->relay.client, events);
	move(connection, states[connection->state].on_event(connection));
}

static void on_server(struct watch *watch, uint32_t events)
{
	struct connection *connection = container_of(watch, struct connection, relay.server.watch);

	end_note(&connection->relay.server, events);
	move(connection, states[connection->state].on_event(connection));
}

static void on_deadline(struct timer *timer)
{
	struct connection *connection = container_of(timer, struct connection, deadline);

	move(connection, states[connection->state].on_deadline(connection));
}

static void on_resolved(struct lookup_waiter *waiter, const struct resolution *resolution)
{
	struct connection *connection = container_of(waiter, struct outbound, waiter)->connection;

	move(connection, outbound_resolved(connection, resolution));
}

static void on_dialled(struct dial *dial, int winner, uint32_t events)
{
	struct connection *connection = container_of(dial, struct outbound, dial)->connection;

	if (winner >= 0) {
		loop_move(&connection->relay.server.watch, &dial->tries[winner].watch, on_server);
		end_note(&connection->relay.server, events);
	}
	move(connection, outbound_dialled(connection, winner));
}

static enum connection_state serve_dns(struct connection *connection)
{
	int r = dns_stub_serve(&connection->relay.client);

	if (r > 0) {
		timer_start(&connection->deadline, DELAY_HANDSHAKE, on_deadline);
		loop_requeue(&connection->relay.client.watch);
	}
	return r < 0 ? outcome_close(connection, NULL) : STATE_DNS;
}

static enum connection_state end_idle(struct connection *connection)
{
	return outcome_reset(connection, NULL);
}

static enum connection_state start_outbound(struct connection *connection)
{
	struct outbound *outbound = connection->outbound = calloc(1, sizeof(*outbound));

	if (!outbound)
		return outcome_failure(connection, ENOMEM, report_errno(ENOMEM));
	outbound->connection = connection;
	outbound->waiter.done = on_resolved;
	outbound->dial.done = on_dialled;
	return outbound_decide(connection);
}

/* The question has the deadline. */
static enum connection_state start_asking(struct connection *connection)
{
	struct question question = question_about(&connection->target);

	outbound_cancel(connection);
	timer_stop(&connection->deadline);
	ask_begin(&question);
	return STATE_ASKING;
}

static enum connection_state await_answer(struct connection *connection)
{
	return connection->relay.client.broken ? outcome_reset(connection, NULL) : STATE_ASKING;
}

/* A client that reset has nothing more to be done for it, but one that only closed may have left bytes. */
static enum connection_state watch_client(struct connection *connection)
{
	return connection->relay.client.broken ? outcome_reset(connection, NULL) : name_check(connection);
}

static enum connection_state relay_bytes(struct connection *connection)
{
	return name_check(connection) == STATE_ENDED ? STATE_ENDED : requests_relay(connection);
}

/*
 * A client's own keep-alives reach only us. Ours hold a quiet stream open through a NAT, and find the peer
 * that vanished. Most connections end before they would need them.
 */
static enum connection_state keep_alive(struct connection *connection)
{
	const int fds[] = { connection->relay.client.watch.fd, connection->relay.server.watch.fd };

	array_each(fd, fds) {
		socket_option(*fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
		socket_option(*fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	}
	return STATE_RELAYING;
}

void connection_open(int fd, enum entrance entrance, const struct endpoint *target)
{
	struct connection *connection = count < CONNECTIONS_MAX ? calloc(1, sizeof(*connection)) : NULL;

	if (!connection) {
		report_limit("the limit is %d open connections", CONNECTIONS_MAX);
		socket_reset(fd);
		close(fd);
		return;
	}
	if (loop_add(&connection->relay.client.watch, fd, STREAM_EVENTS, on_client) < 0) {
		report_limit("the kernel has no room to watch another connection");
		free(connection);
		return;
	}
	if (target)
		connection->target = *target;
	connection->entrance = entrance;
	connection->started = now_ms();
	connection->relay.up.held = entrance != ENTRANCE_PUBLISHED;
	LIST_INSERT_HEAD(&all, connection, link);
	count++;
	timer_start(&connection->deadline, DELAY_HANDSHAKE, on_deadline);
	move(connection, target			    ? STATE_DECIDING
			 : entrance == ENTRANCE_DNS ? STATE_DNS
						    : STATE_PROXY_REQUEST);
}

/* One that does not relay yet meets the new rules before it does. */
void connections_review(void)
{
	each_connection(connection) {
		struct question question = outbound_question(connection);

		if (connection->state == STATE_ASKING) {
			timer_start(&connection->deadline, DELAY_HANDSHAKE, on_deadline);
			move(connection, STATE_DECIDING);
		} else if (connection->state == STATE_RELAYING &&
			   connection->entrance != ENTRANCE_PUBLISHED && !rules_admit(&question)) {
			move(connection, outcome_reset(connection, "cut by a live rule"));
		}
	}
}

static bool owes_bytes(const struct connection *connection)
{
	const struct relay *relay = &connection->relay;
	bool relaying = connection->state == STATE_RELAYING;

	if (connection->entrance == ENTRANCE_PUBLISHED)
		return relaying && !half_drained(&relay->down) && !relay->client.broken;
	if (relaying)
		return !half_drained(&relay->up) && !relay->server.broken;
	return connection->outbound &&
	       (relay->up.queued || recv(relay->client.watch.fd, peeked, 1, MSG_PEEK) > 0);
}

bool connections_settle(void)
{
	each_connection(connection)
		if (!owes_bytes(connection))
			move(connection, outcome_end(connection, false, NULL));
	return count > 0;
}

void connections_abort(void)
{
	each_connection(connection)
		move(connection, outcome_reset(connection, "the sandbox ended"));
}
