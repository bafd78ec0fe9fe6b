#include "netns/gateway/tap_filter.h"

#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/vec.h"
#include "netns/gateway/link.h"

#define LOAD(size, offset) BPF_STMT(BPF_LD | (size) | BPF_ABS, offset)
#define LOAD_TRANSPORT(size, offset) BPF_STMT(BPF_LD | (size) | BPF_IND, offset)
#define MASK(bits) BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits)
/* Passes over the next SKIP steps unless the value is VALUE. */
#define IF(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip)
/* Passes over the next step if the value is VALUE. */
#define UNLESS(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0)
#define PASS BPF_STMT(BPF_RET | BPF_K, TAP_SNAP)
#define DROP BPF_STMT(BPF_RET | BPF_K, 0)

/* clang-format off */
static const struct sock_filter opening[] = {
	LOAD(BPF_B, 0), MASK(0xf0), IF(0x60, 8),
		LOAD(BPF_B, 6), UNLESS(IPPROTO_TCP), PASS,
		LOAD(BPF_B, 40 + 13), MASK(TH_SYN | TH_ACK), UNLESS(TH_SYN), DROP,
		PASS,
	LOAD(BPF_H, 6), MASK(IP_OFFMASK), UNLESS(0), DROP,
	BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
	LOAD(BPF_B, 9), IF(IPPROTO_UDP, 4),
		LOAD_TRANSPORT(BPF_H, 2), UNLESS(DNS_PORT), PASS,
		DROP,
	UNLESS(IPPROTO_TCP), PASS,
	LOAD_TRANSPORT(BPF_B, 13), MASK(TH_SYN | TH_ACK), UNLESS(TH_SYN), DROP,
};
/* clang-format on */

enum {
	STEPS_PER_PLACE = 5
};

int tap_filter_attach(int tap, const struct address_port *known, size_t count)
{
	struct sock_filter steps[ARRAY_LEN(opening) + (size_t)TAP_KNOWN_MAX * STEPS_PER_PLACE + 1];
	struct sock_filter *next = mempcpy(steps, opening, sizeof(opening));

	for (size_t at = 0; at < count && at < TAP_KNOWN_MAX; at++) {
		uint32_t address;

		memcpy(&address, known[at].address.bytes + ADDRESS_V4_OFFSET / 8, sizeof(address));
		const struct sock_filter check[STEPS_PER_PLACE] = {
			LOAD(BPF_W, 16),
			IF(ntohl(address), 3),
			LOAD_TRANSPORT(BPF_H, 2),
			IF(known[at].port, 1),
			DROP,
		};

		next = mempcpy(next, check, sizeof(check));
	}
	*next++ = (struct sock_filter)PASS;
	struct sock_fprog program = { (unsigned short)(next - steps), steps };

	return setsockopt(tap, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)) < 0 ? -errno : 0;
}
