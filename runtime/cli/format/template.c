#include "runtime/cli/format/template.h"

#include <strings.h>

#include "base/text.h"
#include "runtime/cli/format/table.h"
#include "spec/doc/json.h"

static const char *shown(struct arena *arena, const struct doc *node)
{
	bool map = node->type == DOC_MAP;
	struct strlist items = { 0 };

	if (!map && node->type != DOC_LIST)
		return node->type == DOC_NULL ? "" : table_cell(arena, node->text);
	doc_each(child, node)
		vec_push(
			arena, &items,
			map ? arena_printf(arena, "%s:%s", table_cell(arena, child->key), shown(arena, child))
			    : shown(arena, child));
	return arena_printf(arena, "%s[%s]", map ? "map" : "", strlist_join(arena, &items, " "));
}

/* podman's templates say .ID where its JSON says Id. */
static int enter(const struct doc **node, const char *key, struct err *err)
{
	struct nearest nearest = { .typed = key };
	const struct doc *exact = doc_get(*node, key), *parent = (*node)->type == DOC_MAP ? *node : NULL;

	doc_each(child, parent) {
		if (exact ? child == exact : strcasecmp(child->key, key) == 0) {
			*node = child;
			return 0;
		}
		nearest_offer(&nearest, child->key);
	}
	err_msg(err, EINVAL, "--format: there is no field %s", key);
	return nearest.best ? err_remedy(err, "did you mean %s?", nearest.best) : -EINVAL;
}

static int evaluate(struct arena *arena, const char *action, const struct doc *node, const char **text,
		    struct err *err)
{
	struct strlist words = strlist_split(arena, action, ' ');
	bool json = words.len == 2 && streq(words.items[0], "json");
	bool index = words.len == 3 && streq(words.items[0], "index") && words.items[2][0] == '"' &&
		     text_ends_with(words.items[2] + 1, "\"");

	if (!(json || index || words.len == 1) || words.items[json || index][0] != '.') {
		err_msg(err, EINVAL, "--format: {{%s}} is not supported", action);
		return err_remedy(
			err, "use {{.Field}}, {{json .Field}}, {{index .Field \"key\"}} or --format json");
	}
	struct strlist keys = strlist_split(arena, words.items[json || index], '.');

	vec_each(key, &keys)
		TRY(enter(&node, *key, err));
	if (index)
		node = doc_get(node, arena_copy(arena, words.items[2] + 1, strlen(words.items[2]) - 2));
	*text = !node  ? ""
		: json ? text_trim((char *)json_format(arena, node, false).data)
		       : shown(arena, node);
	return 0;
}

static const char *unescaped(struct arena *arena, const char *text, const char *end)
{
	char *result = arena_alloc(arena, (size_t)(end - text) + 1), *out = result;

	while (text < end) {
		if (text + 1 < end && text[0] == '\\' && (text[1] == 't' || text[1] == 'n')) {
			*out++ = text[1] == 't' ? '\t' : '\n';
			text += 2;
		} else {
			*out++ = *text++;
		}
	}
	return result;
}

int template_render(struct arena *arena, const char *format, const struct doc *root, const char **text,
		    struct err *err)
{
	struct strlist parts = { 0 };

	for (const char *open; (open = strstr(format, "{{"));) {
		const char *close = strstr(open + 2, "}}"), *value = NULL;

		if (!close)
			return err_msg(err, EINVAL, "--format: a {{ is never closed");
		TRY(evaluate(arena, arena_copy(arena, open + 2, (size_t)(close - open - 2)), root, &value,
			     err));
		vec_push(arena, &parts, unescaped(arena, format, open));
		vec_push(arena, &parts, value);
		format = close + 2;
	}
	vec_push(arena, &parts, unescaped(arena, format, format + strlen(format)));
	*text = strlist_join(arena, &parts, "");
	return 0;
}
