#include "tests/unit/unit.h"

#include <errno.h>

#include "netns/gateway/link.h"
#include "netns/gateway/packet.h"

/* 198.18.0.2:40000 to 198.18.1.0:443, with one option, no checksums, and two bytes of data. */
static const uint8_t syn[] = {
	0x45, 0,    0, 46,   0,	  0,   0x40, 0, 64, 6, 0, 0, 198,  18,	 0, 2, 198, 18, 1, 0, /* IP */
	0x9c, 0x40, 1, 0xbb, 0,	  0,   0,    7, 0,  0, 0, 0, 0x60, 0x02, 1, 0, 0,   0,	0, 0, /* TCP */
	2,    4,    5, 0xb4, 'h', 'i',
};

/* Words with a true checksum among them add up to a multiple of 65535. */
static uint64_t sum(const uint8_t *bytes, size_t len)
{
	uint64_t total = 0;

	for (size_t at = 0; at < len; at++)
		total += at % 2 ? bytes[at] : bytes[at] * 256u;
	return total;
}

static void assert_tcp_checksums(const uint8_t *packet, size_t len)
{
	assert_int_equal(sum(packet, 20) % 65535, 0);
	assert_int_equal((sum(packet + 12, len - 12) + 6 + len - 20) % 65535, 0);
}

static void test_a_replay_keeps_the_header_and_drops_the_data(void **state)
{
	struct rng rng = rng_seeded(1);
	uint8_t in[sizeof(syn)], out[PACKET_MAX];
	struct packet packet;

	(void)state;
	for (int round = 0; round < 2000; round++) {
		memcpy(in, syn, sizeof(in));
		rng_bytes(&rng, in + 17, 11);
		assert_true(packet_parse(in, sizeof(in), &packet));
		assert_int_equal(packet_build_replay(&packet, out), sizeof(in) - 2);
		assert_memory_equal(out + 12, in + 12, 24);
		assert_int_equal(out[8], OWN_HOP_LIMIT);
		assert_tcp_checksums(out, sizeof(in) - 2);
	}
}

static void test_a_reset_acknowledges_the_syn(void **state)
{
	uint8_t out[PACKET_MAX];
	struct packet packet;

	(void)state;
	assert_true(packet_parse(syn, sizeof(syn), &packet));
	assert_int_equal(packet.to.port, 443);
	assert_int_equal(packet_build_refusal(&packet, ECONNREFUSED, out), 40);
	assert_memory_equal(out + 12, "\xc6\x12\1\0\xc6\x12\0\2\1\xbb\x9c\x40\0\0\0\0\0\0\0\x08\x50\x14", 22);
	assert_tcp_checksums(out, 40);
}

static void test_what_gets_no_answer(void **state)
{
	static const struct {
		size_t at;
		uint8_t value;
	} changes[] = {
		{ 0, 0x44 },  /* a header that is too short */
		{ 0, 0x55 },  /* another version */
		{ 7, 1 },     /* a later fragment */
		{ 9, 1 },     /* ICMP that is no ping */
		{ 16, 224 },  /* multicast */
		{ 32, 0xf0 }, /* options past the end */
		{ 33, 0x12 }, /* SYN with ACK */
	};
	uint8_t in[sizeof(syn)];
	struct packet packet;

	(void)state;
	for (size_t len = 0; len < sizeof(syn) - 2; len++)
		assert_false(packet_parse(syn, len, &packet));
	for (size_t row = 0; row < sizeof(changes) / sizeof(*changes); row++) {
		memcpy(in, syn, sizeof(in));
		in[changes[row].at] = changes[row].value;
		assert_false(packet_parse(in, sizeof(in), &packet));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_replay_keeps_the_header_and_drops_the_data),
		cmocka_unit_test(test_a_reset_acknowledges_the_syn),
		cmocka_unit_test(test_what_gets_no_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
