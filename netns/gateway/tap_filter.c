#include "netns/gateway/tap_filter.h"

#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/vec.h"
#include "netns/gateway/link.h"
#include "netns/gateway/sockets.h"

#define LOAD(size, offset) BPF_STMT(BPF_LD | (size) | BPF_ABS, offset)
#define LOAD_TRANSPORT(size, offset) BPF_STMT(BPF_LD | (size) | BPF_IND, offset)
#define MASK(bits) BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits)
/* Passes over the next SKIP steps unless the value is VALUE. */
#define IF(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip)
/* Passes over the next step if the value is VALUE. */
#define UNLESS(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0)
#define PASS BPF_STMT(BPF_RET | BPF_K, TAP_SNAP)
#define DROP BPF_STMT(BPF_RET | BPF_K, 0)
#define STOP(bytes) BPF_STMT(BPF_RET | BPF_K, bytes)

enum {
	QUEUE_BYTES = 4 << 20, /* for a burst of SYNs; net.core.rmem_max may allow less */
	OPENING_STEPS = 32,
};

static int attach(int fd, struct sock_filter *steps, size_t count)
{
	struct sock_fprog program = { (unsigned short)count, steps };

	return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)) < 0 ? -errno : 0;
}

/* Only a client's SYN gets past these, with its port loaded. Of what is not TCP, OTHERS bytes are kept. */
static struct sock_filter *put_opening(struct sock_filter *steps, uint32_t others)
{
	/* clang-format off */
	const struct sock_filter opening[] = {
		LOAD(BPF_B, 0), MASK(0xf0), IF(0x60, 6),
			LOAD(BPF_B, 6), UNLESS(IPPROTO_TCP), STOP(others),
			BPF_STMT(BPF_LDX | BPF_IMM, 40), LOAD(BPF_B, 7),
			BPF_STMT(BPF_JMP | BPF_JA, 14),
		LOAD(BPF_H, 6), MASK(IP_OFFMASK), UNLESS(0), DROP,
		BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
		LOAD(BPF_B, 9), IF(IPPROTO_UDP, 4),
			LOAD_TRANSPORT(BPF_H, 2), UNLESS(DNS_PORT), STOP(others),
			DROP,
		UNLESS(IPPROTO_TCP), STOP(others),
		LOAD(BPF_B, 8),
		/* Both families go on here. */
		IF(OWN_HOP_LIMIT, 1), DROP,
		LOAD_TRANSPORT(BPF_B, 13), MASK(TH_SYN | TH_ACK), UNLESS(TH_SYN), DROP,
		LOAD_TRANSPORT(BPF_H, 2),
	};
	/* clang-format on */
	_Static_assert(ARRAY_LEN(opening) <= OPENING_STEPS, "the callers have room");

	return mempcpy(steps, opening, sizeof(opening));
}

/* A socket for one protocol would come after IP, which would then copy every packet. */
int tap_bind(int tap, int index)
{
	struct sockaddr_ll link = { AF_PACKET, htons(ETH_P_ALL), index };
	struct sock_filter steps[OPENING_STEPS + 1];
	struct sock_filter *next = put_opening(steps, index == GATEWAY_INDEX ? TAP_SNAP : 0);

	*next++ = (struct sock_filter)PASS;
	TRY(attach(tap, steps, (size_t)(next - steps)));
	TRY(socket_option(tap, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1));
	TRY(socket_option(tap, SOL_SOCKET, SO_RCVBUF, QUEUE_BYTES));
	return bind(tap, (struct sockaddr *)&link, sizeof(link)) < 0 ? -errno : 0;
}

int tap_narrow(int tap, const uint16_t *ports, size_t count)
{
	struct sock_filter steps[OPENING_STEPS + 2 * TAP_PORTS_MAX + 1], *next = put_opening(steps, 0);

	for (size_t at = 0; count <= TAP_PORTS_MAX && at < count; at++) {
		*next++ = (struct sock_filter)IF(ports[at], 1);
		*next++ = (struct sock_filter)PASS;
	}
	*next++ = (struct sock_filter)STOP(count <= TAP_PORTS_MAX ? 0 : TAP_SNAP);
	return attach(tap, steps, (size_t)(next - steps));
}

/* A TCP socket's filter starts at the TCP header. The sockets that it accepts inherit it. */
int tap_guard_listener(int listener, const struct address *address)
{
	/* clang-format off */
	struct sock_filter steps[] = {
		LOAD(BPF_B, 13), MASK(TH_SYN | TH_ACK), IF(TH_SYN, 3),
			LOAD(BPF_B, (uint32_t)SKF_NET_OFF + (address_is_v4(address) ? 8 : 7)),
			UNLESS(OWN_HOP_LIMIT), DROP,
		STOP(UINT32_MAX),
	};
	/* clang-format on */

	return attach(listener, steps, ARRAY_LEN(steps));
}
