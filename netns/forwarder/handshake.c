/*
 * A client's TCP handshake, held at its first SYN. The listeners drop every SYN but those that are sent again
 * from here, so the client learns that it is connected only once there is a server for it.
 */
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <search.h>
#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/gateway/link.h"
#include "netns/gateway/tap_filter.h"

enum {
	PACKETS_PER_TURN = 64
};

/* It stays for as long as its connection, because a repeated SYN may still be on its way. */
struct handshake {
	struct packet syn; /* first: its two ends are the tree's key */
	uint8_t bytes[TAP_SNAP];
	struct connection *connection;
	bool listed;
	enum {
		HELD,
		SENT_AGAIN,
		OVER
	} stage;
};

static int senders[SENDERS];
static void *tree;
static size_t awaited;

void handshake_set_sender(enum sender sender, int fd)
{
	senders[sender] = fd;
}

static void transmit(enum sender sender, const struct packet *about, const uint8_t *bytes, size_t len)
{
	bool four = address_is_v4(&about->to.address);
	struct sockaddr_ll link = { AF_PACKET, htons(four ? ETH_P_IP : ETH_P_IPV6),
				    sender == SENDER_GATEWAY ? GATEWAY_INDEX : SANDBOX_INDEX,
				    .sll_halen = ETH_ALEN, .sll_addr = LINK_HARDWARE_ADDRESS };
	struct sockaddr_storage inside;

	if (about->on_loopback) {
		socklen_t size = address_to_socket(&about->to.address, 0, &inside);

		sendto(senders[four ? SENDER_LOOPBACK4 : SENDER_LOOPBACK6], bytes, len, 0,
		       (struct sockaddr *)&inside, size);
	} else {
		sendto(senders[sender], bytes, len, 0, (struct sockaddr *)&link, sizeof(link));
	}
}

void handshake_pass_packet(const struct packet *syn)
{
	uint8_t out[PACKET_MAX];

	transmit(SENDER_SANDBOX, syn, out, packet_build_replay(syn, out));
}

void handshake_refuse_packet(const struct packet *packet, int code)
{
	uint8_t out[PACKET_MAX];

	transmit(SENDER_GATEWAY, packet, out, packet_build_refusal(packet, code, out));
}

void handshake_read_tap(int tap, bool on_loopback, void (*handle)(const struct packet *packet))
{
	static uint8_t bytes[PACKETS_PER_TURN][TAP_SNAP];
	static struct iovec parts[PACKETS_PER_TURN];
	static struct mmsghdr messages[PACKETS_PER_TURN];
	struct packet packet;

	for (size_t at = 0; at < PACKETS_PER_TURN && !parts[at].iov_len; at++) {
		parts[at] = (struct iovec){ bytes[at], TAP_SNAP };
		messages[at].msg_hdr = (struct msghdr){ .msg_iov = &parts[at], .msg_iovlen = 1 };
	}
	int count = recvmmsg(tap, messages, PACKETS_PER_TURN, 0, NULL);

	for (int at = 0; at < count; at++) {
		if (!packet_parse(bytes[at], messages[at].msg_len, &packet))
			continue;
		packet.on_loopback = on_loopback;
		handle(&packet);
	}
}

static int compare(const void *left, const void *right)
{
	const struct packet *a = left, *b = right;

	return memcmp(&a->from, &b->from, sizeof(a->from)) ?: memcmp(&a->to, &b->to, sizeof(a->to));
}

static struct handshake *find(const struct packet *ends)
{
	struct handshake **found = tfind(ends, &tree, compare);

	return found ? *found : NULL;
}

static void keep(struct handshake *handshake, const struct packet *syn)
{
	handshake->syn = *syn;
	handshake->syn.bytes = memcpy(handshake->bytes, syn->bytes, syn->len);
}

static void unlist(struct handshake *handshake)
{
	if (handshake->listed)
		tdelete(handshake, &tree, compare);
	handshake->listed = false;
}

static void end(struct handshake *handshake)
{
	awaited -= handshake->stage == SENT_AGAIN;
	handshake->stage = OVER;
}

/* A client that has the port of one that gave up also takes its dial over. */
bool handshake_repeats(const struct packet *syn)
{
	struct handshake *known = find(syn);

	if (!known)
		return false;
	if (known->stage == OVER && known->syn.sequence != syn->sequence) {
		unlist(known);
		return false;
	}
	keep(known, syn);
	if (known->stage == SENT_AGAIN)
		handshake_pass_packet(syn);
	return true;
}

bool handshake_hold(struct connection *connection, const struct packet *syn)
{
	struct handshake *handshake = connection->handshake = calloc(1, sizeof(*handshake));

	if (!handshake)
		return false;
	keep(handshake, syn);
	handshake->connection = connection;
	return handshake->listed = tsearch(handshake, &tree, compare);
}

void handshake_pass(struct connection *connection)
{
	connection->handshake->stage = SENT_AGAIN;
	awaited++;
	handshake_pass_packet(&connection->handshake->syn);
}

bool handshakes_awaited(void)
{
	return awaited > 0;
}

struct connection *handshake_finish(const struct address_port *from, const struct address_port *to)
{
	struct handshake *handshake = find(&(struct packet){ .from = *from, .to = *to });

	if (!handshake || handshake->stage != SENT_AGAIN)
		return NULL;
	end(handshake);
	return handshake->connection;
}

void handshake_fail(struct connection *connection, int code)
{
	struct handshake *handshake = connection->handshake;

	if (!handshake)
		return;
	if (handshake->stage == HELD && code != ETIMEDOUT)
		handshake_refuse_packet(&handshake->syn, code);
	end(handshake);
}

void handshake_cancel(struct connection *connection)
{
	auto_free struct handshake *handshake = ptr_take(connection->handshake);

	if (handshake) {
		end(handshake);
		unlist(handshake);
	}
}
