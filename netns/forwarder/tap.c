/*
 * What the gateway dropped. A SYN to a place that is allowed opens that place, and is sent again from the
 * sandbox's side. Everything else is refused with a reset or an ICMP error, so that nothing waits.
 */
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <search.h>
#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "netns/gateway/link.h"
#include "netns/gateway/packet.h"
#include "netns/gateway/tap_filter.h"

enum {
	PACKETS_PER_TURN = 32,
	PORTS_MAX = 4096,
	PLACES_MAX = 131072, /* pairs of an address and a port */
};

struct opened {
	struct address_port place; /* first: the tree's key */
	uint64_t round;
};

static struct arena arena;
static struct watch tap;
static int replay = -1;
static void *places, *ports;
static size_t place_count, port_count;
static struct address_port recent[TAP_KNOWN_MAX];
static size_t recent_count;

/* Counts the times that the tap was found empty. A SYN dropped before its place opened comes in that round.
 */
static uint64_t rounds;

static int compare(const void *left, const void *right)
{
	const struct address_port *a = left, *b = right;

	return a->port != b->port ? a->port - b->port : memcmp(&a->address, &b->address, sizeof(a->address));
}

static void remember(void **tree, const struct address_port *place)
{
	struct opened *opened = arena_new(&arena, struct opened);

	*opened = (struct opened){ *place, rounds };
	tsearch(opened, tree, compare);
}

static void transmit(int fd, int index, const uint8_t *bytes, size_t len)
{
	struct sockaddr_ll link = { AF_PACKET, htons(bytes[0] >> 4 == 6 ? ETH_P_IPV6 : ETH_P_IP), index,
				    .sll_halen = ETH_ALEN, .sll_addr = LINK_HARDWARE_ADDRESS };

	sendto(fd, bytes, len, 0, (struct sockaddr *)&link, sizeof(link));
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

static void hide_from_tap(const struct address_port *place)
{
	if (!address_is_v4(&place->address))
		return;
	recent[recent_count++ % TAP_KNOWN_MAX] = *place;
	tap_filter_attach(tap.fd, recent, recent_count);
}

static void send_again(const struct packet *syn)
{
	uint8_t out[PACKET_MAX];

	transmit(replay, SANDBOX_INDEX, out, packet_build_replay(syn, out));
}

/* False if it is to be refused. A place stays open, because its listener decides each connection anew. */
static bool admit_syn(const struct packet *syn)
{
	struct opened **known = tfind(&syn->to, &places, compare);
	struct err err = { 0 };

	if (known) {
		if ((*known)->round == rounds && !syn->replayed)
			send_again(syn);
		return true;
	}
	struct endpoint target = synthetic_target(&syn->to.address, syn->to.port);
	struct question question = question_about(&target);

	if (!listeners_is_service(&syn->to) && !ask_applies(&question) && !rules_admit(&question))
		return false;
	if (open_place(&syn->to, &err) < 0) {
		report_limit("%s", err.code == EMFILE ? report_errno(EMFILE) : err.cause);
		return false;
	}
	send_again(syn);
	hide_from_tap(&syn->to);
	return true;
}

static void handle(const struct packet *packet)
{
	static const char *const reasons[] = {
		[PACKET_UDP] = "UDP; only TCP is carried",
		[PACKET_PING] = "ping; only TCP is carried",
		[PACKET_OTHER] = "only TCP is carried",
	};
	uint8_t out[PACKET_MAX];

	if (packet->kind != PACKET_SYN) {
		struct endpoint target = synthetic_target(&packet->to.address, packet->to.port);
		struct question question = question_about(&target);

		report_refusal(AUDIT_CONNECT, &question, reasons[packet->kind], "");
	} else if (admit_syn(packet)) {
		return;
	}
	transmit(tap.fd, GATEWAY_INDEX, out, packet_build_refusal(packet, out));
}

static void on_packets(struct watch *watch, uint32_t events)
{
	uint8_t bytes[TAP_SNAP];
	struct packet packet;

	(void)events;
	for (int count = 0; count < PACKETS_PER_TURN; count++) {
		ssize_t got = recv(watch->fd, bytes, sizeof(bytes), 0);

		if (got < 0) {
			rounds++;
			return;
		}
		if (packet_parse(bytes, (size_t)got, &packet))
			handle(&packet);
	}
}

int tap_start(int tap_fd, int replay_fd)
{
	replay = replay_fd;
	return loop_add(&tap, tap_fd, EPOLLIN, on_packets);
}
