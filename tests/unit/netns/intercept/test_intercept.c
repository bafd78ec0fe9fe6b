/* links: intercept_dep */
#include <stdio.h>

#include "netns/wire/base64.h"
#include "spec/secrets/stand_in.h"
#include "tests/fuzz/netns/intercept/intercepted.h"
#include "tests/unit/unit.h"

#define HOST " HTTP/1.1\r\nHost: ok.test\r\n"
#define GET "GET /in/a" HOST
#define POST "POST /in/a" HOST
#define TOKEN "Authorization: token " STAND_IN "\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n"
#define WEBSOCKET "Connection: Upgrade\r\nUpgrade: websocket\r\n"
#define EMPTY_ANSWER "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

static void client(struct intercepted *it, const char *text)
{
	intercepted_feed(it, true, (struct bytes){ text, strlen(text) }, SIZE_MAX);
}

static void server(struct intercepted *it, const char *text)
{
	intercepted_feed(it, false, (struct bytes){ text, strlen(text) }, SIZE_MAX);
}

static void the_value_goes_into_headers_alone(void **state)
{
	static const char sent[] = "POST /in/x/../" STAND_IN "?" STAND_IN HOST TOKEN
				   "Accept-Encoding: gzip\r\nContent-Length: 28\r\n\r\n" STAND_IN;

	(void)state;
	for (size_t step = 1; step < sizeof(sent); step++) {
		auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, true);

		intercepted_feed(&it, true, (struct bytes){ sent, strlen(sent) }, step);
		assert_string_equal(it.at_server.data,
				    "POST /in/" STAND_IN "?" STAND_IN HOST "Authorization: token " REAL
				    "\r\nAccept-Encoding: identity\r\nContent-Length: 28\r\n\r\n" STAND_IN);
		assert_string_equal(last_record.path, "/in/" STAND_IN);
	}
}

static void other_hosts_and_plain_http_get_the_stand_in(void **state)
{
	auto_intercepted struct intercepted plain = intercepted_new("ok.test:80", false, true);
	auto_intercepted struct intercepted other = intercepted_new("no.test:443", true, true);

	(void)state;
	client(&plain, GET TOKEN "\r\n");
	client(&other, "GET /in/a HTTP/1.1\r\nHost: no.test\r\n" TOKEN "\r\n");
	assert_contains(plain.at_server.data, TOKEN);
	assert_contains(other.at_server.data, TOKEN);
}

static void a_refused_request_shows_the_server_nothing(void **state)
{
	static const struct pair refusals[] = {
		{ "PUT /in/a" HOST "\r\n",
		  "outside the rule {host: *.test, methods: [GET, HEAD, POST], paths: [/in/*]}" },
		{ "GET /in/../out" HOST "\r\n", "403" },
		{ "GET /in/..%2fout" HOST "\r\n", "ambiguous path" },
		{ "GET /in/a HTTP/1.1\r\nHost: no.test\r\n\r\n", "403" },
		{ "GET /in/a HTTP/1.1\r\nHost: ok.test:444\r\n\r\n", "403" },
		{ "GET https://no.test/in/a" HOST "\r\n", "403" },
		{ "CONNECT ok.test:443" HOST "\r\n", "403" },
		{ GET "X_HTTP_Method_Override: DELETE\r\n\r\n", "403" },
		{ "GET /in/a HTTP/1.0\r\n\r\n", "no Host" },
		{ GET "Content-Length: 1\r\n\r\nx", "ambiguous framing" },
		{ GET "A: b\n\r\n", "ambiguous framing" },
		{ POST CHUNKED "Content-Length: 1\r\n\r\n", "400" },
		{ POST CHUNKED CHUNKED "\r\n", "400" },
		{ POST "Transfer-Encoding: gzip, chunked\r\n\r\n", "400" },
		{ POST "Transfer-Encoding: identity\r\n\r\n", "400" },
		{ POST "Transfer_Encoding: chunked\r\n\r\n", "400" },
		{ POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", "400" },
		{ POST "Content-Length: +1\r\n\r\n", "400" },
		{ POST "Content-Length: 1 1\r\n\r\n", "400" },
		{ POST "Connection: content-length\r\nContent-Length: 1\r\n\r\n", "400" },
		{ POST CHUNKED "\r\nzz\r\n", "400" },
		{ "SSH-2.0-x\r\n", "400" },
	};

	(void)state;
	array_each(refusal, refusals) {
		auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, true);

		client(&it, refusal->key);
		assert_string_equal(it.at_server.data, "");
		assert_contains(it.at_client.data, refusal->value);
		assert_true(it.exchange.closing && !last_record.allow);
	}
}

static void pipelined_requests_are_each_judged_in_turn(void **state)
{
	auto_intercepted struct intercepted it = intercepted_new("ok.test:80", false, true);

	(void)state;
	client(&it, "HEAD /in/a" HOST "\r\n" POST CHUNKED
		    "\r\n2;x=y\r\nhi\r\n0\r\nHost: no.test\r\n\r\nGET /out" HOST "\r\n");
	assert_string_equal(it.at_server.data, "HEAD /in/a" HOST "\r\n");
	server(&it, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n");
	server(&it, "HTTP/1.1 100 Continue\r\n\r\n" EMPTY_ANSWER);
	assert_string_equal(it.at_server.data,
			    "HEAD /in/a" HOST "\r\n" POST CHUNKED "\r\n2\r\nhi\r\n0\r\n\r\n");
	assert_contains(it.at_client.data, "100 Continue\r\n\r\n" EMPTY_ANSWER "HTTP/1.1 403");
}

static void an_early_answer_ends_the_connection(void **state)
{
	auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, true);

	(void)state;
	client(&it, POST "Expect: 100-continue\r\nContent-Length: 99\r\n\r\n");
	server(&it, EMPTY_ANSWER);
	client(&it, "DELETE /out" HOST "\r\n");
	assert_string_equal(it.at_client.data,
			    "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
	assert_null(strstr(it.at_server.data, "DELETE"));
}

static void only_an_accepted_websocket_becomes_a_tunnel(void **state)
{
	static const struct {
		const char *request, *answer;
		bool tunnel;
	} cases[] = {
		{ GET WEBSOCKET "\r\n", "HTTP/1.1 101 OK\r\n" WEBSOCKET "\r\n", true },
		{ GET WEBSOCKET "\r\n", EMPTY_ANSWER, false },
		{ GET "\r\n", "HTTP/1.1 101 OK\r\n" WEBSOCKET "\r\n", false },
		{ GET "Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n",
		  "HTTP/1.1 101 OK\r\nUpgrade: h2c\r\n\r\n", false },
	};

	(void)state;
	array_each(one, cases) {
		auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, true);

		client(&it, one->request);
		client(&it, "DELETE /out" HOST "\r\n");
		server(&it, one->answer);
		assert_int_equal(strstr(it.at_server.data, "DELETE") != NULL, one->tunnel);
		assert_null(strstr(it.at_server.data, "h2c"));
	}
}

static void an_echo_is_covered_wherever_it_is_split(void **state)
{
	static const char answer[] =
		"HTTP/1.1 200 OK\r\nEcho: " REAL "\r\nContent-Length: 62\r\n\r\nghp_" REAL REAL "gh";

	(void)state;
	for (size_t step = 1; step < sizeof(answer); step++) {
		auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, false);

		client(&it, GET TOKEN "\r\n");
		intercepted_feed(&it, false, (struct bytes){ answer, strlen(answer) }, step);
		assert_int_equal(it.at_client.len, strlen(answer));
		assert_contains(it.at_client.data, "Echo: " STAND_IN);
		assert_null(strstr(it.at_client.data, "Rea"));
		assert_null(strstr(it.at_client.data, "al/Value"));
		assert_false(it.exchange.closing);
	}
}

/* More spellings than one sieve has marks, at each place in its steps, amid every byte and a near miss. */
static void each_spelling_is_covered_at_every_offset_and_nothing_else(void **state)
{
	auto_arena struct arena arena = { 0 };
	struct needles needles = { 0 };
	char bytes[512], expected[sizeof(bytes)];

	(void)state;
	needles_add(&arena, &needles, REAL, STAND_IN);
	needles_add(&arena, &needles, "p\xc3\xa4ssword \"two\"", "another cover!!");
	assert_true(needles.len > 16);
	vec_each(needle, &needles)
		for (size_t offset = needle->len; offset + needle->len <= sizeof(bytes); offset++) {
			for (size_t at = 0; at < sizeof(bytes); at++)
				bytes[at] = (char)(at * 37);
			memcpy(bytes, REAL, 8);
			memcpy(expected, bytes, sizeof(bytes));
			memcpy(bytes + offset, needle->text, needle->len);
			scrub_whole(&needles, (struct bytes){ bytes, offset % 2 ? offset + needle->len
										: sizeof(bytes) });
			assert_null(memmem(bytes, sizeof(bytes), needle->text, needle->len));
			memcpy(expected + offset, bytes + offset, needle->len);
			assert_memory_equal(bytes, expected, sizeof(bytes));
		}
}

static void an_echo_is_covered_across_chunks_and_encodings(void **state)
{
	auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, false);

	(void)state;
	client(&it, GET TOKEN "\r\n");
	server(&it, "HTTP/1.1 200 OK\r\n" CHUNKED "\r\n4\r\nping\r\n");
	assert_contains(it.at_client.data, "4\r\nping\r\n");
	server(&it, "a\r\nghp_Real/V\r\n");
	server(&it, "12\r\nalue+0123456789abc\r\n");
	assert_contains(it.at_client.data, STAND_IN);
	server(&it, "3d\r\nghp_Real%2FValue%2B0123456789abcghp_Real\\/Value+0123456789abc\r\n0\r\n\r\n");
	assert_null(strstr(it.at_client.data, "Real"));
	assert_contains(it.at_client.data, "\r\n0\r\n\r\n");
}

static size_t passed_on_of(const char *piece)
{
	auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, false);

	client(&it, GET "\r\n");
	server(&it, "HTTP/1.1 200 OK\r\n\r\n");

	size_t head = it.at_client.len;

	server(&it, piece);
	return it.at_client.len - head;
}

static void what_is_held_back_does_not_tell_a_right_guess_from_a_wrong_one(void **state)
{
	char guess[sizeof(REAL)];

	(void)state;
	for (size_t len = strlen("ghp_Re"); len < strlen(REAL); len++) {
		snprintf(guess, sizeof(guess), "%.*s", (int)len, REAL);

		size_t right = passed_on_of(guess);

		guess[len - 1] = 'Z';
		assert_int_equal(passed_on_of(guess), right);
	}
	assert_int_equal(passed_on_of("ghp_Real is a word"), strlen("ghp_Real is a word"));
}

/* Servers do this to the names that a CORS preflight lists. */
static void an_echo_in_lower_case_is_covered(void **state)
{
	auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, false);

	(void)state;
	client(&it, GET TOKEN "\r\n");
	server(&it, "HTTP/1.1 204 OK\r\nEcho: ghp_real/value+0123456789abc\r\n\r\n");
	assert_contains(it.at_client.data, "Echo: ghp_standinxxxxxxxxxxxxxxxxx");
}

static char *basic(char out[80], size_t user_len, const char *password)
{
	struct writer writer = writer_of(out, 79);
	char login[48];

	put_base64(&writer, login,
		   (size_t)snprintf(login, sizeof(login), "%.*s:%s", (int)user_len, "abc", password));
	out[writer.len] = '\0';
	return out;
}

static void basic_logins_are_filled_in_and_covered(void **state)
{
	char text[256], digits[80];

	(void)state;
	for (size_t user_len = 1; user_len <= 3; user_len++) {
		auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, false);

		snprintf(text, sizeof(text), GET "Authorization: basic %s\r\n\r\n",
			 basic(digits, user_len, STAND_IN));
		client(&it, text);
		assert_contains(it.at_server.data, basic(digits, user_len, REAL));
		server(&it, "HTTP/1.1 200 OK\r\n\r\n");
		server(&it, digits);
		digits[20] = '\0';
		assert_null(strstr(it.at_client.data, digits + 12));
		basic(digits, user_len, STAND_IN)[36] = '\0';
		assert_contains(it.at_client.data, digits);
	}
}

/* Lines of WIDTH digits, in which VALUE comes after LEAD other bytes. */
static const char *wrapped(struct arena *arena, const char *value, int lead, int width, const char *line_end)
{
	const char *plain = arena_printf(arena, "%0*d%s%060d", lead, 0, value, 0), *text = "";
	char *digits = arena_alloc(arena, 400);
	struct writer writer = writer_of(digits, 399);

	put_base64(&writer, plain, strlen(plain));
	for (size_t at = 0; at < writer.len; at += (size_t)width)
		text = arena_printf(arena, "%s%.*s%s", text, width, digits + at, line_end);
	return text;
}

static void assert_covered(const char *echo, const char *wanted, size_t step)
{
	auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, false);
	size_t differences = 0;

	client(&it, GET TOKEN "\r\n");
	server(&it, "HTTP/1.1 200 OK\r\n\r\n");
	buffer_drop(&it.at_client, it.at_client.len);
	intercepted_feed(&it, false, (struct bytes){ echo, strlen(echo) }, step);
	assert_int_equal(it.at_client.len, strlen(echo));
	for (size_t at = 0; at < it.at_client.len; at++)
		differences += it.at_client.data[at] != wanted[at];
	assert_in_range(differences, 0, 1); /* the last digit is shared with what follows */
}

static void wrapped_base64_is_covered_wherever_the_line_and_the_packet_end(void **state)
{
	static const char *const line_ends[] = { "\n", "\r\n", "\\n", "\\r\\n" };
	static const size_t steps[] = { 1, 2, 7, 61, 77, 999 };

	(void)state;
	for (int lead = 15; lead < 120; lead++) {
		auto_arena struct arena arena = { 0 };
		int width = lead % 2 ? 60 : 76;

		array_each(end, line_ends)
			array_each(step, steps)
				assert_covered(wrapped(&arena, REAL, lead, width, *end),
					       wrapped(&arena, STAND_IN, lead, width, *end), *step);
	}
	assert_int_equal(passed_on_of("ghp_Real\n"), strlen("ghp_Real\n"));
}

static void a_compressed_echo_is_withheld(void **state)
{
	auto_intercepted struct intercepted with = intercepted_new("ok.test:443", true, false);
	auto_intercepted struct intercepted without = intercepted_new("ok.test:443", true, false);

	(void)state;
	client(&with, GET TOKEN "\r\n");
	client(&without, GET "\r\n");
	server(&with, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\npacked");
	server(&without, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\npacked");
	assert_contains(with.at_client.data, "502");
	assert_null(strstr(with.at_client.data, "packed"));
	assert_contains(without.at_client.data, "packed");
}

static void a_stand_in_shows_only_the_kind_and_the_length(void **state)
{
	static const struct pair shapes[] = {
		{ "ghp_Secret1Secret2Secret3XY", "ghp_AAAAAAAAAAAAAAAAAAAAAAA" },
		{ "sk-ant-oat01-Secret", "sk-ant-oat01-AAAAAAAAAAAAAAAAAAAA" },
		{ "0123456789abcdef012345", "aaaaaaaaaaaaaaaaaaaaaa" },
		{ "my_own-x", "AAAAAAAAAAAAAAAAAAAA" },
	};
	auto_arena struct arena arena = { 0 };
	uint8_t random[64];

	(void)state;
	memset(random, 10, sizeof(random));
	array_each(shape, shapes)
		assert_string_equal(stand_in_make(&arena, shape->key, random), shape->value);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_value_goes_into_headers_alone),
		cmocka_unit_test(other_hosts_and_plain_http_get_the_stand_in),
		cmocka_unit_test(a_refused_request_shows_the_server_nothing),
		cmocka_unit_test(pipelined_requests_are_each_judged_in_turn),
		cmocka_unit_test(an_early_answer_ends_the_connection),
		cmocka_unit_test(only_an_accepted_websocket_becomes_a_tunnel),
		cmocka_unit_test(an_echo_is_covered_wherever_it_is_split),
		cmocka_unit_test(each_spelling_is_covered_at_every_offset_and_nothing_else),
		cmocka_unit_test(an_echo_is_covered_across_chunks_and_encodings),
		cmocka_unit_test(what_is_held_back_does_not_tell_a_right_guess_from_a_wrong_one),
		cmocka_unit_test(an_echo_in_lower_case_is_covered),
		cmocka_unit_test(basic_logins_are_filled_in_and_covered),
		cmocka_unit_test(wrapped_base64_is_covered_wherever_the_line_and_the_packet_end),
		cmocka_unit_test(a_compressed_echo_is_withheld),
		cmocka_unit_test(a_stand_in_shows_only_the_kind_and_the_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
