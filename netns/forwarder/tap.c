/*
 * What the gateway dropped. A SYN to a place that is allowed opens that place, and begins a connection.
 * Everything else is refused with a reset or an ICMP error, so that nothing waits.
 */
#include <search.h>
#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"

enum {
	PORTS_MAX = 4096,
	PLACES_MAX = 131072, /* pairs of an address and a port */
};

static struct arena arena;
static struct watch tap;
static void *places, *ports;
static size_t place_count, port_count;

static int compare(const void *left, const void *right)
{
	const struct address_port *a = left, *b = right;

	return a->port != b->port ? a->port - b->port : memcmp(&a->address, &b->address, sizeof(a->address));
}

static void remember(void **tree, const struct address_port *place)
{
	tsearch(memcpy(arena_new(&arena, struct address_port), place, sizeof(*place)), tree, compare);
}

/* A port has one listener for each address family. */
static int open_port(const struct address_port *place, struct err *err)
{
	struct address_port port = { address_masked(&place->address,
						    address_is_v4(&place->address) ? ADDRESS_V4_OFFSET : 0),
				     place->port };

	if (tfind(&port, &ports, compare))
		return 0;
	if (port_count >= PORTS_MAX)
		return err_msg(err, ENOSPC, "the limit is %d different ports", PORTS_MAX);
	int fd = peer_call(PEER_BROKER, CALL_LISTEN, place, err);

	TRY(fd);
	TRY(listeners_add_gateway(fd, err));
	remember(&ports, &port);
	port_count++;
	return 0;
}

static int open_place(const struct address_port *place, struct err *err)
{
	if (place_count >= PLACES_MAX)
		return err_msg(err, ENOSPC, "the limit is %d different pairs of host and port", PLACES_MAX);
	TRY(open_port(place, err));
	TRY(peer_call(PEER_BROKER, CALL_ROUTE, place, err));
	remember(&places, place);
	place_count++;
	return 0;
}

static bool try_place(const struct address_port *place)
{
	struct err err = { 0 };

	if (open_place(place, &err) == 0)
		return true;
	report_limit("%s", err.code == EMFILE ? report_errno(EMFILE) : err.cause);
	return false;
}

/* False if it is to be refused. A place stays open, because each connection is decided anew. */
static bool admit_syn(const struct packet *syn)
{
	struct endpoint target = synthetic_target(&syn->to.address, syn->to.port);
	struct question question = question_about(&target);
	bool service = listeners_is_service(&syn->to), known = tfind(&syn->to, &places, compare);

	if (!known && !service && !ask_applies(&question) && !rules_admit(&question))
		return false;
	if (!known && !try_place(&syn->to))
		return false;
	if (service)
		handshake_pass_packet(syn);
	else if (!handshake_repeats(syn))
		connection_knock(syn, &target);
	return true;
}

static void handle(const struct packet *packet)
{
	static const char *const reasons[] = {
		[PACKET_UDP] = "UDP; only TCP is carried",
		[PACKET_PING] = "ping; only TCP is carried",
		[PACKET_OTHER] = "only TCP is carried",
	};

	if (packet->kind != PACKET_SYN) {
		struct endpoint target = synthetic_target(&packet->to.address, packet->to.port);
		struct question question = question_about(&target);

		report_refusal(AUDIT_CONNECT, &question, reasons[packet->kind], "");
	} else if (admit_syn(packet)) {
		return;
	}
	handshake_refuse_packet(packet, ECONNREFUSED);
}

static void on_packets(struct watch *watch, uint32_t events)
{
	(void)events;
	handshake_read_tap(watch->fd, false, handle);
}

int tap_start(int tap_fd, int replay_fd)
{
	handshake_set_sender(SENDER_GATEWAY, tap_fd);
	handshake_set_sender(SENDER_SANDBOX, replay_fd);
	return loop_add(&tap, tap_fd, EPOLLIN, on_packets);
}
