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
	uint32_t sequence;	      /* a SYN's */
	bool on_loopback;	      /* the reader's to set: it was seen inside the sandbox */
	const uint8_t *bytes;
	size_t len, ip_len, tcp_len; /* the last two are of the headers */
};

/* BYTES may be cut short after the headers. False for what gets no answer: malformed, multicast, errors. */
bool packet_parse(const void *bytes, size_t len, struct packet *packet);

/* Each returns the length. */

/* A SYN again, with a true checksum: the link's offload left that unfinished. Data in it is sent later. */
size_t packet_build_replay(const struct packet *syn, uint8_t out[PACKET_MAX]);
/* What makes the sender fail with the errno CODE: ECONNREFUSED, ENETUNREACH, or for any other EHOSTUNREACH.
 */
size_t packet_build_refusal(const struct packet *packet, int code, uint8_t out[PACKET_MAX]);
