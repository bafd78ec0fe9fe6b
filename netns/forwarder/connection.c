#include "netns/forwarder/connection.h"

#include <netinet/tcp.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "netns/gateway/sockets.h"
#include "netns/wire/dns.h"

enum {
	KEEPALIVE_SECONDS = 60
};

#define each_connection(item)                                    \
	for (struct connection *item = LIST_FIRST(&all), *next_; \
	     item && (next_ = LIST_NEXT(item, link), true); item = next_)

typedef enum connection_state step(struct connection *connection);

static step start_dns, serve_dns, end_idle, start_completing, start_outbound, start_asking, await_news,
	watch_client, relay_bytes, keep_alive, start_accepting, hold;

/* A state that `enter` always leaves needs no more. The deadline is HANDSHAKE_SECONDS after the start or the
 * answer. */
static const struct {
	step *enter, *on_event, *on_deadline;
} states[STATE_ENDED] = {
	[STATE_DNS] = { start_dns, serve_dns, end_idle },
	[STATE_PROXY_REQUEST] = { NULL, proxy_read_request, proxy_time_out },
	[STATE_SOCKS_REQUEST] = { proxy_read_socks_request, proxy_read_socks_request, proxy_time_out },
	[STATE_COMPLETING] = { start_completing, await_news, outbound_time_out },
	[STATE_DECIDING] = { start_outbound },
	[STATE_ASKING] = { start_asking, await_news },
	[STATE_RESOLVING] = { outbound_resolve, watch_client, outbound_time_out },
	[STATE_RESOLVING_UPSTREAM] = { outbound_resolve_upstream, watch_client, outbound_time_out },
	[STATE_DIALLING] = { outbound_dial, watch_client, outbound_time_out },
	[STATE_SECURING] = { tunnel_tls_begin, tunnel_tls_read_verdict, outbound_time_out },
	[STATE_SOCKS_TUNNELLING] = { tunnel_socks_greet, tunnel_socks_read_answer, outbound_time_out },
	[STATE_TUNNELLING] = { tunnel_request, tunnel_read_answer, outbound_time_out },
	[STATE_CONNECTED] = { outbound_finish },
	[STATE_ACCEPTING] = { start_accepting, hold, end_idle },
	[STATE_RELAYING] = { relay_bytes, relay_bytes, keep_alive },
};

static LIST_HEAD(, connection) all;
static size_t count;

static void release(struct connection *connection)
{
	outbound_cancel(connection);
	name_check_cancel(connection);
	requests_cancel(connection);
	handshake_cancel(connection);
	dns_stub_cancel(connection);
	timer_stop(&connection->deadline);
	LIST_REMOVE(connection, link);
	count--;
	free(connection->named);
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

	move(connection, (connection->state == STATE_COMPLETING ? proxy_complete
								: outbound_resolved)(connection, resolution));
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

/* An answer is written at once. A socket's first buffer depends on its congestion control, and may be too
 * small. */
static enum connection_state start_dns(struct connection *connection)
{
	socket_option(connection->relay.client.watch.fd, SOL_SOCKET, SO_SNDBUF, 2 * DNS_ANSWER_MAX);
	return STATE_DNS;
}

static enum connection_state serve_dns(struct connection *connection)
{
	int r = dns_stub_serve(connection);

	if (r > 0)
		timer_start(&connection->deadline, DELAY_HANDSHAKE, on_deadline);
	return r < 0 ? outcome_close(connection, NULL) : STATE_DNS;
}

static enum connection_state end_idle(struct connection *connection)
{
	return outcome_reset(connection, NULL);
}

static bool provide_outbound(struct connection *connection)
{
	if (!connection->outbound && (connection->outbound = malloc(sizeof(struct outbound))))
		*connection->outbound =
			(struct outbound){ connection, .waiter.done = on_resolved, .dial.done = on_dialled };
	return connection->outbound;
}

static enum connection_state start_completing(struct connection *connection)
{
	return provide_outbound(connection) ? proxy_complete(connection, NULL)
					    : outcome_failure(connection, ENOMEM, report_errno(ENOMEM));
}

static enum connection_state start_outbound(struct connection *connection)
{
	return provide_outbound(connection) ? outbound_decide(connection)
					    : outcome_failure(connection, ENOMEM, report_errno(ENOMEM));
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

static enum connection_state await_news(struct connection *connection)
{
	return connection->relay.client.broken ? outcome_reset(connection, NULL) : connection->state;
}

/* A client that reset has nothing more to be done for it, but one that only closed may have left bytes. */
static enum connection_state watch_client(struct connection *connection)
{
	return connection->relay.client.broken ? outcome_reset(connection, NULL) : name_check(connection);
}

/* The kernel completes the handshake at once, unless the client has given up. */
static enum connection_state start_accepting(struct connection *connection)
{
	timer_start(&connection->deadline, DELAY_PATIENCE, on_deadline);
	handshake_pass(connection);
	return STATE_ACCEPTING;
}

static enum connection_state hold(struct connection *connection)
{
	return connection->state;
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

static struct connection *create(enum entrance entrance, const struct endpoint *target)
{
	struct connection *connection = count < CONNECTIONS_MAX ? calloc(1, sizeof(*connection)) : NULL;

	if (!connection) {
		report_limit("the limit is %d open connections", CONNECTIONS_MAX);
		return NULL;
	}
	if (target)
		connection->target = *target;
	connection->entrance = entrance;
	connection->started = now_ms();
	connection->relay.up.held = entrance != ENTRANCE_PUBLISHED;
	LIST_INSERT_HEAD(&all, connection, link);
	count++;
	timer_start(&connection->deadline, DELAY_HANDSHAKE, on_deadline);
	return connection;
}

/* Takes FD. */
static void attach(struct connection *connection, int fd, enum connection_state next)
{
	if (loop_add(&connection->relay.client.watch, fd, STREAM_EVENTS, on_client) < 0) {
		report_limit("the kernel has no room to watch another connection");
		next = outcome_reset(connection, NULL);
	}
	move(connection, next);
}

void connection_open(int fd, enum entrance entrance, const struct endpoint *target)
{
	struct connection *connection = create(entrance, target);

	if (connection) {
		attach(connection, fd,
		       target			  ? STATE_DECIDING
		       : entrance == ENTRANCE_DNS ? STATE_DNS
						  : STATE_PROXY_REQUEST);
	} else {
		socket_reset(fd);
		close(fd);
	}
}

void connection_knock(const struct packet *syn, const struct endpoint *target)
{
	struct connection *connection = create(ENTRANCE_DIRECT, target);

	if (connection)
		move(connection,
		     handshake_hold(connection, syn) ? STATE_DECIDING : outcome_reset(connection, NULL));
	else
		handshake_refuse_packet(syn, ECONNREFUSED);
}

bool connection_adopt(int fd, const struct address_port *from, const struct address_port *to)
{
	struct connection *connection = handshake_finish(from, to);

	if (!connection)
		return false;
	timer_start(&connection->deadline, DELAY_HANDSHAKE, on_deadline);
	attach(connection, fd, STATE_RELAYING);
	return true;
}

/* One that does not relay yet meets the new rules before it does, but its first message may have passed. */
void connections_review(void)
{
	each_connection(connection) {
		struct question question = outbound_question(connection);

		if (connection->state == STATE_ASKING) {
			timer_start(&connection->deadline, DELAY_HANDSHAKE, on_deadline);
			move(connection, STATE_DECIDING);
		} else if ((connection->state >= STATE_ACCEPTING &&
			    connection->entrance != ENTRANCE_PUBLISHED && !rules_admit(&question)) ||
			   !name_check_again(connection)) {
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
	if (connection->handshake)
		return connection->state == STATE_ACCEPTING;
	return connection->outbound &&
	       (relay->up.queued || recv(relay->client.watch.fd, peeked, 1, MSG_PEEK) > 0);
}

bool connections_settle(void)
{
	each_connection(connection) {
		const char *why = connection->outbound ? "the sandbox ended" : NULL;

		if (!owes_bytes(connection))
			move(connection, outcome_end(connection, false, why));
	}
	return count > 0;
}

void connections_abort(void)
{
	each_connection(connection)
		move(connection, outcome_reset(connection, "the sandbox ended"));
}
