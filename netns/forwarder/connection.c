#include "netns/forwarder/connection.h"

#include <netinet/tcp.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "netns/forwarder/audit.h"
#include "netns/forwarder/name_check.h"
#include "netns/forwarder/outbound.h"
#include "netns/forwarder/report.h"
#include "netns/forwarder/rules.h"
#include "netns/gateway/sockets.h"

enum {
	KEEPALIVE_SECONDS = 60
};

#define each_connection(item)                                    \
	for (struct connection *item = LIST_FIRST(&all), *next_; \
	     item && (next_ = LIST_NEXT(item, link), true); item = next_)

char peeked[PEEK_MAX];

static LIST_HEAD(, connection) all;
static size_t count;

static void release(struct connection *connection, bool reset, const char *why)
{
	const struct relay *relay = &connection->relay;
	bool inbound = connection->entrance == ENTRANCE_PUBLISHED;

	if (connection->logged)
		audit_close(&connection->target,
			    &(struct audit_totals){ .sent = (inbound ? relay->down : relay->up).delivered,
						    .received = (inbound ? relay->up : relay->down).delivered,
						    .duration_ms = now_ms() - connection->started,
						    .inbound = inbound,
						    .error = why });
	outbound_cancel(connection);
	name_check_cancel(connection);
	timer_stop(&connection->deadline);
	relay_close(&connection->relay, reset);
	LIST_REMOVE(connection, link);
	count--;
	free(connection);
}

/* Closing a socket with unread bytes resets it. */
void connection_close(struct connection *connection, const char *why)
{
	end_skip(&connection->relay.client, (size_t)PEEK_MAX * 16);
	release(connection, false, why);
}

void connection_reset(struct connection *connection, const char *why)
{
	release(connection, true, why);
}

static void on_client(struct watch *watch, uint32_t events)
{
	struct connection *connection = container_of(watch, struct connection, relay.client.watch);

	end_note(&connection->relay.client, events);
	connection->stage(connection);
}

void connection_on_server(struct watch *watch, uint32_t events)
{
	struct connection *connection = container_of(watch, struct connection, relay.server.watch);

	end_note(&connection->relay.server, events);
	connection->stage(connection);
}

/*
 * A client's own keep-alives reach only us. Ours hold a quiet stream open through a NAT, and find the peer
 * that vanished. Most connections end before they would need them.
 */
static void keep_alive(const struct end *end)
{
	socket_option(end->watch.fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
	socket_option(end->watch.fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

static void on_deadline(struct timer *timer)
{
	struct connection *connection = container_of(timer, struct connection, deadline);

	if (connection->relaying) {
		keep_alive(&connection->relay.client);
		keep_alive(&connection->relay.server);
	} else if (connection->attempt) {
		outbound_time_out(connection);
	} else {
		if (connection->entrance != ENTRANCE_DNS)
			report_limit("a proxy client sent no whole request in %d s", HANDSHAKE_SECONDS);
		connection_reset(connection, NULL);
	}
}

void connection_extend(struct connection *connection)
{
	timer_start(&connection->deadline, DELAY_HANDSHAKE, on_deadline);
}

struct connection *connection_open(int fd, enum entrance entrance,
				   void (*stage)(struct connection *connection))
{
	struct connection *connection = count < CONNECTIONS_MAX ? calloc(1, sizeof(*connection)) : NULL;

	if (!connection) {
		report_limit("the limit is %d open connections", CONNECTIONS_MAX);
		socket_reset(fd);
		close(fd);
		return NULL;
	}
	if (loop_add(&connection->relay.client.watch, fd, STREAM_EVENTS, on_client) < 0) {
		report_limit("the kernel has no room to watch another connection");
		free(connection);
		return NULL;
	}
	connection->stage = stage;
	connection->entrance = entrance;
	connection->started = now_ms();
	connection->relay.up.held = entrance != ENTRANCE_PUBLISHED;
	LIST_INSERT_HEAD(&all, connection, link);
	count++;
	connection_extend(connection);
	return connection;
}

static void relay_stage(struct connection *connection)
{
	if (connection->relay.up.held && !name_check(connection))
		return;
	enum relay_state state = relay_pump(&connection->relay);

	if (state != RELAY_OPEN)
		release(connection, state == RELAY_BROKEN, NULL);
}

void connection_relay(struct connection *connection)
{
	connection->relaying = true;
	connection->stage = relay_stage;
	relay_stage(connection);
}

struct question connection_question(const struct connection *connection)
{
	struct question question = question_about(&connection->target);

	if (connection->resolved) {
		question.address = &connection->peer.address;
		question.own = connection->peer.own;
	}
	return question;
}

/* One that does not relay yet meets the new rules before it does. */
void connections_review(void)
{
	each_connection(connection)
	{
		struct question question = connection_question(connection);

		if (connection->relaying && connection->entrance != ENTRANCE_PUBLISHED &&
		    !rules_admit(&question))
			connection_reset(connection, "cut by a live rule");
	}
}

static bool owes_bytes(const struct connection *connection)
{
	const struct relay *relay = &connection->relay;

	if (connection->entrance == ENTRANCE_PUBLISHED)
		return connection->relaying && !half_drained(&relay->down) && !relay->client.broken;
	if (connection->relaying)
		return !half_drained(&relay->up) && !relay->server.broken;
	return connection->attempt &&
	       (relay->up.queued || recv(relay->client.watch.fd, peeked, 1, MSG_PEEK) > 0);
}

bool connections_settle(void)
{
	each_connection(connection) if (!owes_bytes(connection)) release(connection, false, NULL);
	return count > 0;
}

void connections_abort(void)
{
	each_connection(connection) connection_reset(connection, "the sandbox ended");
}
