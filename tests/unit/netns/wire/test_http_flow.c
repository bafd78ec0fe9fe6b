#include <stdio.h>

#include "base/vec.h"
#include "netns/wire/writer.h"
#include "tests/fuzz/netns/wire/followed.h"
#include "tests/unit/unit.h"

#define HOST " HTTP/1.1\r\nHost: ok.test\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n\r\n"
#define UPGRADE "GET /" HOST "Upgrade: websocket\r\n\r\n"
#define SWITCHED "HTTP/1.1 101 OK\r\nUpgrade: websocket\r\n\r\n"
#define DECOY "GET / HTTP/1.1\r\nHost: no.test\r\n\r\n"

static struct bytes text_of(const char *text)
{
	return (struct bytes){ text, strlen(text) };
}

/* Ends a head, and adds a body made of DECOY. */
static void put_body(struct rng *rng, struct writer *writer, const char *decoy)
{
	size_t count = rng_below(rng, 4);
	bool chunked = rng_below(rng, 2);
	char line[64];

	snprintf(line, sizeof(line), "content-LENGTH:  %zu\r\n\r\n", count * strlen(decoy));
	put_text(writer, chunked ? CHUNKED : line);
	snprintf(line, sizeof(line), rng_below(rng, 2) ? "%zx\r\n" : "00%zX ;a=\"b\"\r\n", strlen(decoy));
	while (count-- > 0) {
		put_text(writer, chunked ? line : "");
		put_text(writer, decoy);
		put_text(writer, chunked ? "\r\n" : "");
	}
	if (chunked)
		put_text(writer, rng_below(rng, 2) ? "0\r\n\r\n" : "0\r\nHost: no.test\r\n\r\n");
}

static void put_exchange(struct rng *rng, struct writer *client, struct writer *server)
{
	static const char *const starts[] = { "HEAD /" HOST, "POST /" HOST, "CONNECT ok.test:1" HOST,
					      "GET /" HOST "Upgrade: websocket\r\n" };
	const char *start = rng_pick(rng, starts);

	put_text(client, start);
	put_body(rng, client, DECOY);
	put_text(server, rng_below(rng, 3) ? "" : "HTTP/1.1 100 Continue\r\n\r\n");
	put_text(server, "HTTP/1.1 404 No\r\n");
	if (start == starts[0])
		put_text(server, "Content-Length: 9\r\n\r\n");
	else
		put_body(rng, server, SWITCHED);
}

static void each_head_is_found_and_none_in_a_body(void **state)
{
	struct rng rng = rng_seeded(16);
	char sent[8192], answered[8192];

	(void)state;
	for (int round = 0; round < 3000; round++) {
		struct writer client = writer_of(sent, sizeof(sent)),
			      server = writer_of(answered, sizeof(answered));
		size_t count = rng_below(&rng, 8), starts = 0;
		bool accepts = rng_below(&rng, 2);

		for (size_t at = 0; at < count; at++) {
			starts += client.len;
			put_exchange(&rng, &client, &server);
		}
		starts += client.len;
		put_text(&client, UPGRADE "\x81 is no request");
		put_text(&server, accepts ? SWITCHED : "HTTP/1.1 204 No\r\n\r\n");

		struct followed seen =
			follow((struct bytes){ sent, client.len }, (struct bytes){ answered, server.len },
			       1 + rng_below(&rng, 200));

		assert_int_equal(seen.requests, count + 1);
		assert_int_equal(seen.head_starts, starts);
		assert_true(seen.opaque == accepts && seen.refused != accepts);
	}
}

static void a_body_that_servers_could_end_elsewhere_is_refused(void **state)
{
	static const char *const endings[] = {
		CHUNKED "1\nx\r\n",
		CHUNKED "1\r\nx\n",
		CHUNKED "1\r\nxy\r\n",
		CHUNKED "1;a\rb\r\n",
		CHUNKED "1;a\nb\r\n",
		CHUNKED "0x1\r\n",
		CHUNKED "1 1\r\n",
		CHUNKED "\r\n",
		CHUNKED "10000000000000001\r\n",
		CHUNKED "0\r\n" DECOY,
		"Content-Length: -1\r\n\r\n",
		"Content-Length: 18446744073709551617\r\n\r\n",
		"Content-Length: 1\r\n" CHUNKED,
		"Transfer-Encoding: xchunked\r\n\r\n",
	};
	char text[256];

	(void)state;
	assert_false(follow(text_of("POST /" HOST CHUNKED "1\r\nx\r\n0\r\n\r\n"), text_of(""), 1).refused);
	array_each(ending, endings) {
		snprintf(text, sizeof(text), "POST /" HOST "%s", *ending);
		assert_true(follow(text_of(text), text_of(""), 1).refused);
	}
}

static void only_the_answer_to_an_upgrade_can_accept_it(void **state)
{
	static const struct pair cases[] = {
		{ "GET /" HOST "\r\n" UPGRADE DECOY, SWITCHED },
		{ "head /" HOST "\r\n" UPGRADE DECOY,
		  "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n" SWITCHED },
		{ "GET /" HOST "\r\n" UPGRADE DECOY, "HTTP/1.1 200 OK\r\n\r\n" SWITCHED },
		{ UPGRADE DECOY, "junk\r\n" SWITCHED },
	};

	(void)state;
	assert_true(follow(text_of(UPGRADE DECOY), text_of(SWITCHED), 1).opaque);
	array_each(one, cases)
		assert_false(follow(text_of(one->key), text_of(one->value), 1).opaque);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_head_is_found_and_none_in_a_body),
		cmocka_unit_test(a_body_that_servers_could_end_elsewhere_is_refused),
		cmocka_unit_test(only_the_answer_to_an_upgrade_can_accept_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
