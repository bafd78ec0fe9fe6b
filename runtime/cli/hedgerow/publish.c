#include <stdio.h>

#include "base/fd.h"
#include "netns/broker/published.h"
#include "runtime/cli/live_rules.h"
#include "runtime/container/ports.h"

static int run(const struct invocation *call)
{
	const struct strlist *words = &call->arguments.words;
	const struct strlist spec = { words->items + words->len - 1, 1 };
	struct published_ports ports = { 0 };
	struct state live;

	TRY(container_find_live(call->arena, words->len > 1 ? words->items[0] : NULL, &live, call->err));
	fd_raise_limit();
	TRY(published_open(call->arena, &spec, false, &ports, call->err));
	vec_each(port, &ports) {
		struct endpoint outer = { .address = port->outer.address, .port = port->outer.port };

		TRY(live_rules_publish(&live, port->listener, port->inner, call->err));
		printf("%u/tcp -> %s\n", port->inner, endpoint_format(&outer).text);
		TRY(container_note_ports(&live, &(struct published_ports){ port, 1 }, call->err));
	}
	return 0;
}

COMMAND(publish, .name = "publish", .usage = "[RUN] [[IP:]HOST:]PORT",
	.summary = "Publish a port of a running sandbox", .min_words = 1, .max_words = 2, .run = run);
