/* The input is a request's bytes, a form feed, and the answer's, at a host with a credential and a push rule.
 */
/* links: intercept_dep */
#include "tests/fuzz/netns/intercept/intercepted.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char text[] = "aok.test\0bagent/*\0s" STAND_IN "\0v" REAL "\0hok.test";
	static struct arena arena;
	static struct setup setup;
	auto_intercepted struct intercepted it = intercepted_new("ok.test:443", true, true);
	struct bytes answers = { (const char *)data, size }, requests = http_cut(&answers, '\f');

	if (!setup.rules &&
	    setup_parse(&arena, (struct bytes){ text, sizeof(text) }, &setup, &(struct err){ 0 }) < 0)
		abort();
	it.exchange.destination.setup = &setup;
	intercepted_feed(&it, true, requests, 1 + size % 61);
	intercepted_feed(&it, false, answers, 1 + size % 67);
	return 0;
}
