#include "base/vec.h"
#include "netns/wire/writer.h"
#include "tests/fuzz/netns/wire/wire_parsers.h"
#include "tests/unit/unit.h"

#define BYTES(literal)                       \
	{                                    \
		literal, sizeof(literal) - 1 \
	}
#define DNS_HEADER "\x12\x34\1\0\0\1\0\0\0\0\0\0"
#define DNS_QUESTION "\2OK\4test\0\0\1\0\1"

/* `text` is NULL where the input is bad. */
static const struct sample {
	wire_parser *parser;
	struct bytes input;
	const char *text;
} samples[] = {
	{ of_dns, BYTES("\0\x19" DNS_HEADER DNS_QUESTION "next"), "27 fault 0 type 1 ok.test" },
	{ of_dns, BYTES("\0\x19" DNS_HEADER "\7ok.test\0\0\1\0\1"), "27 fault 0 type 1 -" },
	{ of_dns, BYTES("\0\x19" DNS_HEADER "\2o\0\4test\0\0\1\0\1"), "27 fault 0 type 1 -" },
	{ of_dns, BYTES("\0\x12" DNS_HEADER "\xc0\x0c\0\1\0\1"), "20 fault 1 type 0 -" },
	{ of_dns, BYTES("\0\x19" DNS_HEADER "\2ok\4test\0\0\1\0\3"), "27 fault 4 type 1 -" },
	{ of_dns, BYTES("\0\x0c\0\0\x81\0\0\0\0\0\0\0\0\0"), NULL },
	{ of_dns, BYTES("\xff\xff"), NULL },
	{ of_request, BYTES("GET / HTTP/1.1\r\nhOsT:  OK.test.:81 \r\n\r\nbody"), "39 - ok.test:81" },
	{ of_request, BYTES("\r\nGET / HTTP/1.0\n\n"), "18 - -" },
	{ of_request, BYTES("CONNECT [::1]:22 HTTP/1.1\r\n\r\n"), "29 [::1]:22 -" },
	{ of_request, BYTES("GET HTTP://a.test?q HTTP/1.1\r\nHost: b.test\r\n\r\n"), "46 a.test:80 b.test" },
	{ of_request, BYTES("CONNECT ok.test HTTP/1.1\r\n\r\n"), NULL },
	{ of_request, BYTES("GET http://ok.test@no.test/ HTTP/1.1\r\n\r\n"), NULL },
	{ of_request, BYTES("GET / HTTP/1.1\r\nHost: a.test\r\nHost: b.test\r\n\r\n"), NULL },
	{ of_request, BYTES("GET / HTTP/1.1\r\nHost : a.test\r\n\r\n"), NULL },
	{ of_request, BYTES("GET / HTTP/1.1\r\nA: b\r\n Host: a.test\r\n\r\n"), NULL },
	{ of_request, BYTES("GET / HTTP/1.1\r\nA: b\rHost: a.test\r\n\r\n"), NULL },
	{ of_request, BYTES("GET / HTTP/1.1\r\nHost: a.test\0.ok.test\r\n\r\n"), NULL },
	{ of_status, BYTES("HTTP/1.0 200 OK\r\nA: b\r\n\r\nSSH-"), "25 200" },
	{ of_status, BYTES("HTTP/1.1 100\r\n\r\nHTTP/1.1 407 No\r\n\r\n"), "35 407" },
	{ of_status, BYTES("SSH-2.0\r\n"), NULL },
	{ of_opening, BYTES("get http://a.test/ HTTP/1.1\r\nHost: b.test:1\r\n\r\n"), "http b.test a.test" },
	{ of_opening, BYTES("GET\t/\tHTTP/1.1\r\nHost: a.test\r\n\r\n"), NULL },
	{ of_opening, BYTES("\x15\3\1\0\2\1\x5a"), NULL },
	{ of_opening, BYTES("SSH-2.0-OpenSSH\r\n"), "other - -" },
	{ of_opening, BYTES("EHLO me\r\n"), "other - -" },
	{ of_opening, BYTES("hello\n"), "other - -" },
	{ of_opening, BYTES("get key\r\n"), "other - -" },
	{ of_opening, BYTES("propfind / HTTP/1.1\r\nHost: a.test\r\n\r\n"), "http a.test -" },
	{ of_opening, BYTES("\n\r\nX_1.y! / HTTP/1.1\r\nHost: a.test\r\n\r\n"), "http a.test -" },
	{ of_opening, BYTES("AMETHODOFMORETHANTWENTYFOURBYTES / HTTP/1.1\nHost: a.test\n\n"),
	  "http a.test -" },
	{ of_opening, BYTES("GET\v/\vHTTP/1.1\r\nHost: a.test\r\n\r\n"), NULL },
	{ of_opening, BYTES("\fGET / HTTP/1.1\r\nHost: a.test\r\n\r\n"), NULL },
	{ of_opening, BYTES("GET http://a.test/\r\n"), NULL },
	{ of_opening, BYTES("pri / HTTP/2.0\r\nHost: a.test\r\n\r\n"), NULL },
	{ of_opening, BYTES("\x16\1\0\0\7\0\0\0"), "other - -" },
	{ of_opening,
	  BYTES("0019git-upload-pack /app\0"
		"0009done\n"),
	  "other - -" },
	{ of_opening, BYTES("\0\0\0\x08\4\xd2\x16\x2f"), "other - -" },
	{ of_opening, BYTES("PRI * HTTP/2.0\r\n"), "http2 - -" },
	{ of_greeting, BYTES("\5\2\2\0"), "4 0" },
	{ of_greeting, BYTES("\5\1\2"), "3 255" },
	{ of_greeting, BYTES("\4\1"), NULL },
	{ of_socks, BYTES("\5\1\0\3\7OK.test\1\xbb!"), "14 fault 0 ok.test:443" },
	{ of_socks, BYTES("\5\1\0\1\xc0\0\2\1\0\x50"), "10 fault 0 192.0.2.1:80" },
	{ of_socks, BYTES("\5\1\0\3\3::1\0\x50"), "10 fault 0 [::1]:80" },
	{ of_socks, BYTES("\5\1\0\3\3a\0b\0\x50"), "10 fault 2 -" },
	{ of_socks, BYTES("\5\3\0\1\0\0\0\0\0\0"), "10 fault 7 -" },
	{ of_socks_answer, BYTES("\5\0\0\1\0\0\0\0\0\0banner"), "10 0" },
	{ of_socks_answer, BYTES("\5\0\0\3\2me\0\1banner"), "9 0" },
	{ of_socks_answer, BYTES("\5\5"), "2 5" },
	{ of_socks_answer, BYTES("\5\0\0\2"), NULL },
	{ of_socks_answer, BYTES("HTTP/1.1 400"), NULL },
	{ of_socks, BYTES("\5\1\0\x09"), "4 fault 8 -" },
};

static void expect(const struct sample *sample)
{
	struct outcome outcome = sample->parser(sample->input.data, sample->input.len);

	assert_string_equal(outcome.text, sample->text ? sample->text : "");
	assert_int_equal(outcome.result, sample->text ? PARSE_DONE : PARSE_BAD);
	for (size_t cut = 0; cut < sample->input.len; cut++)
		assert_true(split_agrees(sample->parser, sample->input.data, sample->input.len, cut));
}

static void each_sample_reads_the_same_wherever_it_is_split(void **state)
{
	(void)state;
	array_each(sample, samples)
		expect(sample);
}

static void damaged_samples_read_the_same_wherever_they_are_split(void **state)
{
	struct rng rng = rng_seeded(5);
	char bytes[128];

	(void)state;
	for (int round = 0; round < 4000; round++) {
		const struct sample *sample = &rng_pick(&rng, samples);
		size_t len = sample->input.len;

		memcpy(bytes, sample->input.data, len);
		bytes[rng_below(&rng, len)] = (char)rng_next(&rng);
		bytes[rng_below(&rng, len)] = sample->input.data[rng_below(&rng, len)];
		for (size_t cut = 0; cut < len; cut++)
			assert_true(split_agrees(sample->parser, bytes, len, cut));
	}
}

/* A hello with NAMES server_name extensions, cut into records of FRAGMENT bytes. */
static struct bytes make_hello(struct writer wire, uint32_t names, size_t fragment)
{
	static const char name[] = "\0\0\0\x0c\0\x0a\0\0\7OK.test";
	uint8_t storage[256];
	struct writer hello = writer_of(storage, sizeof(storage));

	put_uint(&hello, 1 << 24 | (49 + names * 16), 4);
	put_text(&hello, "\3\3--------thirty-two-bytes--------");
	put_bytes(&hello, "\0\0\2\x13\1\1\0", 7);
	put_uint(&hello, 6 + names * 16, 2);
	put_bytes(&hello, "\0\x15\0\2\0\0", 6);
	for (; names > 0; names--)
		put_bytes(&hello, name, sizeof(name) - 1);
	for (size_t at = 0; at < hello.len; at += fragment) {
		size_t len = hello.len - at < fragment ? hello.len - at : fragment;

		put_text(&wire, "\x16\3\1");
		put_uint(&wire, (uint32_t)len, 2);
		put_bytes(&wire, storage + at, len);
	}
	return (struct bytes){ (const char *)wire.bytes, wire.len };
}

static void a_hello_names_its_server_however_it_is_cut(void **state)
{
	uint8_t bytes[1024];
	struct writer wire = writer_of(bytes, sizeof(bytes));

	(void)state;
	for (size_t fragment = 1; fragment < 90; fragment++) {
		expect(&(struct sample){ of_tls, make_hello(wire, 0, fragment), "-" });
		expect(&(struct sample){ of_opening, make_hello(wire, 1, fragment), "tls ok.test -" });
		expect(&(struct sample){ of_opening, make_hello(wire, 2, fragment), NULL });
	}
}

static void a_hello_is_read_whatever_its_records_version(void **state)
{
	uint8_t bytes[1024];
	struct bytes hello = make_hello(writer_of(bytes, sizeof(bytes)), 1, 200);

	(void)state;
	for (bytes[1] = 0; bytes[1] < 16; bytes[1]++)
		expect(&(struct sample){ of_opening, hello, "tls ok.test -" });
}

static void only_the_start_of_usual_tls_or_http_is_worth_a_wait(void **state)
{
	static const char *const likely[] = { "GE", "\r\nPOST /a", "\x16\3" };
	static const char *const unlikely[] = { "hello", "PING", "get key", "0032git-upload-pack /app",
						"\r\n" };
	struct opening opening;

	(void)state;
	array_each(text, likely)
		assert_true(opening_parse(*text, strlen(*text), &opening) == PARSE_MORE && opening.likely);
	array_each(text, unlikely)
		assert_true(opening_parse(*text, strlen(*text), &opening) == PARSE_MORE && !opening.likely);
}

static void input_past_the_limits_is_refused(void **state)
{
	static char bytes[HTTP_HEAD_MAX];

	(void)state;
	memset(bytes, 'a', sizeof(bytes));
	assert_string_equal(of_opening(bytes, HTTP_HEAD_MAX).text, "other - -");
	put_text(&(struct writer){ (uint8_t *)bytes, 32 }, "SET ");
	assert_string_equal(of_opening(bytes, HTTP_HEAD_MAX).text, "other - -");
	put_text(&(struct writer){ (uint8_t *)bytes, 32 }, "any /");
	assert_int_equal(of_opening(bytes, HTTP_HEAD_MAX).result, PARSE_BAD);
	put_text(&(struct writer){ (uint8_t *)bytes, 32 }, "GET / HTTP/1.1\r\nA: ");
	assert_int_equal(of_opening(bytes, HTTP_HEAD_MAX - 1).result, PARSE_MORE);
	assert_int_equal(of_opening(bytes, HTTP_HEAD_MAX).result, PARSE_BAD);
	put_text(&(struct writer){ (uint8_t *)bytes, 32 }, "\x16\3\1\xff\xff\1");
	assert_int_equal(of_opening(bytes, TLS_HELLO_MAX - 1).result, PARSE_MORE);
	assert_int_equal(of_opening(bytes, TLS_HELLO_MAX).result, PARSE_BAD);
}

static void a_dns_answer_repeats_the_question_as_sent(void **state)
{
	static const char asked[] = DNS_HEADER DNS_QUESTION;
	static const char answered[] = "\0\x29\x12\x34\x85\x80\0\1\0\1\0\0\0\0" DNS_QUESTION
				       "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\xc6\x12\0\2";
	static const char reverse[] = DNS_HEADER "\0012\0010\00218\003198\7in-addr\4arpa\0\0\x0c\0\1";
	struct address address = address_from_v4("\xc6\x12\0\2"), found;
	struct dns_answer answer = { DNS_OK, &address, .ttl = 60 };
	struct dns_query query;
	uint8_t out[DNS_ANSWER_MAX];

	(void)state;
	assert_int_equal(dns_parse_query(asked, sizeof(asked) - 1, &query), PARSE_DONE);
	assert_int_equal(dns_build_answer(&query, &answer, true, out), sizeof(answered) - 1);
	assert_memory_equal(out, answered, sizeof(answered) - 1);
	query.type = DNS_TYPE_AAAA;
	assert_int_equal(dns_build_answer(&query, &answer, false, out), sizeof(asked) - 1);
	assert_int_equal(out[3] & 15, DNS_OK);
	assert_int_equal(dns_parse_query(reverse, sizeof(reverse) - 1, &query), PARSE_DONE);
	assert_true(dns_reverse_address(&query, &found) && address_equal(&found, &address));
}

static void the_proxy_builds_heads_for_servers_and_proxies(void **state)
{
	static const char sent[] =
		"GET http://ok.test?q HTTP/1.1\r\nHost: no.test\r\nProxy-Authorization: x\r\n"
		"Connection: keep-alive\r\nA: b\r\n\r\n";
	struct http_head head;
	char out[256] = "";

	(void)state;
	assert_int_equal(http_parse_request(sent, strlen(sent), &head), PARSE_DONE);
	out[http_build_origin_form(&head, out, sizeof(out))] = '\0';
	assert_string_equal(out, "GET /?q HTTP/1.1\r\nHost: ok.test\r\nA: b\r\nConnection: close\r\n\r\n");
	out[http_build_connect(&head.target, "me:pass", out, sizeof(out))] = '\0';
	assert_string_equal(out, "CONNECT ok.test:80 HTTP/1.1\r\nHost: ok.test:80\r\n"
				 "Proxy-Authorization: Basic bWU6cGFzcw==\r\n\r\n");
	assert_int_equal(http_build_connect(&head.target, NULL, out, 20), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_sample_reads_the_same_wherever_it_is_split),
		cmocka_unit_test(damaged_samples_read_the_same_wherever_they_are_split),
		cmocka_unit_test(a_hello_names_its_server_however_it_is_cut),
		cmocka_unit_test(a_hello_is_read_whatever_its_records_version),
		cmocka_unit_test(only_the_start_of_usual_tls_or_http_is_worth_a_wait),
		cmocka_unit_test(input_past_the_limits_is_refused),
		cmocka_unit_test(a_dns_answer_repeats_the_question_as_sent),
		cmocka_unit_test(the_proxy_builds_heads_for_servers_and_proxies),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
