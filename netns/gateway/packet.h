/* The IP packets that the gateway's tap sees, and the answers to them. All is pure. */
#pragma once

#include "netns/wire/protocol.h"

enum {
	PACKET_MAX = 256 /* what the builders may write */
};

enum packet_kind {
	PACKET_SYN,
	PACKET_UDP,
	PACKET_PING,
	PACKET_OTHER
};

struct packet {
	enum packet_kind kind;
	struct address_port from, to; /* ports only for TCP and UDP */
	bool replayed;		      /* built by packet_build_replay, whose packets pass the tap too */
	const uint8_t *bytes;
	size_t len, ip_len, tcp_len; /* the last two are of the headers */
};

/* BYTES may be cut short after the headers. False for what gets no answer: malformed, multicast, errors. */
bool packet_parse(const void *bytes, size_t len, struct packet *packet);

/* Each returns the length. */

/* A SYN again, with a true checksum: the link's offload left that unfinished. Data in it is sent later. */
size_t packet_build_replay(const struct packet *syn, uint8_t out[PACKET_MAX]);
/* A reset for a SYN, and otherwise ICMP's "unreachable". */
size_t packet_build_refusal(const struct packet *packet, uint8_t out[PACKET_MAX]);
