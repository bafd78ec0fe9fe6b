#include "runtime/cli/hedgerow/container_view.h"

#include "base/text.h"
#include "runtime/container/pause.h"
#include "runtime/container/ports.h"
#include "runtime/container/stop.h"
#include "spec/net/publish.h"

const char *view_status(const struct state *state)
{
	if (container_is_paused(state))
		return "paused";
	if (state->status == STATE_RUNNING)
		return container_has_order(state, ORDER_STOP) ? "stopping" : "running";
	return state->status == STATE_STOPPED ? "exited" : state->started_ns ? "restarting" : "created";
}

struct doc *view_add_ports(struct arena *arena, struct doc *parent, const char *key,
			   const struct state *state)
{
	struct doc *map = doc_add(arena, parent, key, DOC_MAP);
	struct strlist ports = container_ports(arena, state);
	struct publish publish;
	struct err ignored;

	vec_each(text, &ports)
		for (unsigned i = 0; publish_parse(*text, &publish, &ignored) == 0 && i < publish.count;
		     i++) {
			const char *port = arena_printf(arena, "%u/tcp", publish.port + i);
			struct doc *list =
				(struct doc *)doc_get(map, port) ?: doc_add(arena, map, port, DOC_LIST);
			struct doc *bound = doc_add(arena, list, NULL, DOC_MAP);

			doc_add_string(
				arena, bound, "HostIp",
				arena_strdup(arena, publish.address[0] ? publish.address : "127.0.0.1"));
			doc_add_string(
				arena, bound, "HostPort",
				arena_printf(arena, "%u", publish.host_port ? publish.host_port + i : 0));
		}
	return map;
}

const char *view_address(struct arena *arena, const char *address)
{
	return strchr(address, ':') ? arena_printf(arena, "[%s]", address) : address;
}

int64_t view_pid(const struct state *state)
{
	return state->status == STATE_RUNNING ? state->process.pid : 0;
}

void view_add_text(struct arena *arena, struct doc *parent, const char *key, const char *text)
{
	doc_add_string(arena, parent, key, text ? text : "");
}

void view_add_pairs(struct arena *arena, struct doc *parent, const char *key, const struct pairlist *pairs)
{
	struct doc *map = doc_add(arena, parent, key, DOC_MAP);

	vec_each(pair, pairs)
		doc_add_string(arena, map, pair->key, pair->value);
}
