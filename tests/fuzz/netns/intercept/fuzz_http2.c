/* The input is frames, the client's and the server's in turn, with a form feed and a 0xff between them. */
/* links: intercept_dep */
#include "tests/fuzz/netns/intercept/intercepted.h"

#define SETTINGS "\0\0\0\4\0\0\0\0\0"
#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" SETTINGS

/* Heads are compressed, but an echo in a body would show. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, true);
	struct bytes rest = { (const char *)data, size };
	bool client_knows = false;

	http2_open(&it.exchange);
	intercepted_feed(&it, true, (struct bytes){ PREFACE, sizeof(PREFACE) - 1 }, SIZE_MAX);
	intercepted_feed(&it, false, (struct bytes){ SETTINGS, sizeof(SETTINGS) - 1 }, SIZE_MAX);
	for (bool from_client = true; rest.len > 0; from_client = !from_client) {
		const char *end = memmem(rest.data, rest.len, "\f\xff", 2);
		struct bytes turn = { rest.data, end ? (size_t)(end - rest.data) : rest.len };

		client_knows |= from_client && memmem(turn.data, turn.len, "Real", 4);
		intercepted_feed(&it, from_client, turn, size % 2 ? size : 1 + size % 61);
		rest = http_skip(rest, turn.len + (end ? 2 : 0));
	}
	it.exchange.response.ended = true;
	intercepted_feed(&it, false, bytes_of(""), 1);
	if (!client_knows && memmem(it.at_client.data, it.at_client.len, REAL, strlen(REAL)))
		abort();
	return 0;
}
