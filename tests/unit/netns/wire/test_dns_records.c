#include "base/vec.h"
#include "tests/fuzz/netns/wire/wire_parsers.h"
#include "tests/unit/unit.h"

#define QUESTION "\2ok\4test\0\0\17\0\1"
#define HEAD(answers) "\0\1\x81\x80\0\1\0" answers "\0\0\0\0" QUESTION
#define RECORD(type, len) "\xc0\x0c\0" type "\0\1\0\0\0\7\0" len
#define ANSWER(text) answer_to(text, sizeof(text) - 1)

enum {
	HEAD_LEN = sizeof(HEAD("\0")) - 1
};

/* An alias, the mail server of its target, and that server's address. */
static const char chain[] = HEAD("\3")
	RECORD("\5", "\4") "\1z\xc0\x0c" RECORD("\17", "\6") "\0\5\1m\xc0\x25" RECORD("\1", "\4") "\1\2\3\4";
static uint8_t out[DNS_ANSWER_MAX];

static size_t answer_to(const char *message, size_t len)
{
	static const char asked[] = "\0\1\1\0\0\1\0\0\0\0\0\0" QUESTION;
	struct dns_query query;

	assert_int_equal(dns_parse_query(asked, sizeof(asked) - 1, &query), PARSE_DONE);
	return dns_build_answer(&query, &(struct dns_answer){ .fetched = reader_of(message, len) }, false,
				out);
}

static void only_the_type_asked_for_is_copied_and_its_names_are_whole(void **state)
{
	static const char expected[] = RECORD("\17", "\17") "\0\5\1m\1z\2ok\4test";

	(void)state;
	assert_int_equal(ANSWER(chain), HEAD_LEN + sizeof(expected));
	assert_int_equal(out[7], 1);
	assert_memory_equal(out + HEAD_LEN, expected, sizeof(expected));
}

static void expect_failure(size_t len)
{
	assert_int_equal(len, HEAD_LEN);
	assert_int_equal(out[3] & 15, DNS_SERVFAIL);
}

static void a_malformed_answer_is_a_failure(void **state)
{
	(void)state;
	for (size_t len = 1; len < sizeof(chain) - 1; len++)
		expect_failure(answer_to(chain, len));
	expect_failure(ANSWER(HEAD("\1") RECORD("\17", "\4") "\0\5\xc0\x27"));	  /* a pointer to itself */
	expect_failure(ANSWER(HEAD("\1") RECORD("\17", "\6") "\0\5\1m\xc0\x27")); /* an endless name */
	expect_failure(ANSWER(HEAD("\1") RECORD("\17", "\4") "\0\5\xff\xff"));
	expect_failure(ANSWER(HEAD("\1") RECORD("\17", "\4") "\0\5\0x"));
}

static void whatever_comes_in_what_goes_out_is_well_formed(void **state)
{
	static const uint16_t types[] = { DNS_TYPE_CNAME, DNS_TYPE_MX, DNS_TYPE_TXT, DNS_TYPE_SRV };
	struct rng rng = rng_seeded(9);
	char bytes[sizeof(chain)];

	(void)state;
	for (int round = 0; round < 20000; round++) {
		memcpy(bytes, chain, sizeof(chain));
		bytes[rng_below(&rng, sizeof(chain))] = (char)rng_next(&rng);
		bytes[rng_below(&rng, sizeof(chain))] = rng_pick(&rng, chain);
		assert_true(fetched_is_stable(rng_pick(&rng, types), round % 2, bytes, sizeof(chain) - 1));
	}
}

static void only_known_services_belong_to_their_host(void **state)
{
	static const char *const cases[][2] = {
		{ "_mongodb._tcp.db.test", "db.test" },
		{ "_dmarc.db.test", "db.test" },
		{ "_kerberos._udp.db", "db" },
		{ "_kerberos.db", "db" },
		{ "_word._tcp.db.test" },
		{ "_mongodb._word.db.test" },
		{ "_mongo._tcp.db.test" },
		{ "x._mongodb._tcp.db.test" },
		{ "_._tcp.db.test" },
		{ "_mongodb._tcp" },
	};
	struct hostname name, host;

	(void)state;
	array_each(row, cases) {
		assert_true(hostname_parse((*row)[0], strlen((*row)[0]), &name));
		assert_string_equal(dns_service_host(&name, &host) ? host.text : "", (*row)[1] ?: "");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_type_asked_for_is_copied_and_its_names_are_whole),
		cmocka_unit_test(a_malformed_answer_is_a_failure),
		cmocka_unit_test(whatever_comes_in_what_goes_out_is_well_formed),
		cmocka_unit_test(only_known_services_belong_to_their_host),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
