#include "runtime/cli/hedgerow/container_view.h"

#include "base/text.h"

const char *view_status(const struct state *state)
{
	return state->status == STATE_STOPPED	? "exited"
	       : state->status == STATE_RUNNING ? "running"
						: "created";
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

bool view_wants_json(const char *format)
{
	return format && streq(format, "json");
}
