/* The input is the client's bytes, a form feed, and the server's bytes. */
/* links: intercept_dep */
#include "netns/wire/http_text.h"
#include "tests/fuzz/netns/intercept/intercepted.h"

/* The server's first request must be one that the rule allows, whatever the client sent. */
static void require_allowed(struct bytes sent)
{
	struct http_head head;
	enum parse result = http_parse_request(sent.data, sent.len, &head);

	if (sent.len == 0 || sent.len >= HTTP_HEAD_MAX)
		return;

	struct bytes path = http_cut(&head.path, '?');

	if (result != PARSE_DONE || strcmp(head.host.name.text, "ok.test") != 0 ||
	    !http_starts(path, "/in/") || memmem(path.data, path.len, "/../", 4) ||
	    !(http_is(head.method, "GET") || http_is(head.method, "HEAD") || http_is(head.method, "POST")))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, true);
	struct bytes answers = { (const char *)data, size }, requests = http_cut(&answers, '\f');
	size_t step = size % 2 ? size : 1 + size % 61;

	intercepted_feed(&it, true, requests, step);
	intercepted_feed(&it, false, answers, step);
	it.exchange.response.ended = true;
	intercepted_feed(&it, false, (struct bytes){ "", 0 }, 1);
	require_allowed(buffer_bytes(&it.at_server));
	/* A refusal quotes the client's own words. */
	if (!memmem(requests.data, requests.len, "Real", 4) &&
	    memmem(it.at_client.data, it.at_client.len, REAL, strlen(REAL)))
		abort();
	return 0;
}
