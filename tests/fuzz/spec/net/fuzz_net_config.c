/* The texts of a network's config, other than host rules: published ports, a proxy, NO_PROXY and a range. */
#include <stdlib.h>

#include "base/arena.h"
#include "spec/net/publish.h"
#include "spec/net/synthetic_range.h"
#include "spec/net/upstream.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	const char *text = arena_copy(&arena, data, size);
	struct synthetic_range range;
	struct upstream proxy, again;
	struct publish publish;
	struct err err;

	if (publish_parse(text, &publish, &err) == 0 &&
	    (!publish.port || publish.port + publish.count > 65536))
		abort();
	if (synthetic_range_parse(text, &range, &err) == 0 && range.first + (range.count - 1) < range.first)
		abort();
	if (upstream_parse(text, &proxy, &err) == 0 &&
	    (upstream_parse(upstream_format(&proxy).text, &again, &err) < 0 || again.login[0] ||
	     again.port != proxy.port))
		abort();
	upstream_bypassed(text, "a.ok.test", 443);
	upstream_bypassed(text, "10.2.0.10", 80);
	upstream_bypassed(text, "2001:db8::1", 80);
	return 0;
}
