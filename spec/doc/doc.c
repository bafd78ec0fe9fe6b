#include "spec/doc/doc.h"

#include <inttypes.h>
#include <strings.h>

#include "base/text.h"

const struct doc *doc_get(const struct doc *map, const char *key)
{
	const struct doc *found = NULL;

	if (map && map->type == DOC_MAP)
		doc_each(member, map)
			if (streq(member->key, key))
				found = member;
	return found;
}

const char *doc_get_string(const struct doc *map, const char *key)
{
	const struct doc *member = doc_get(map, key);

	return member && member->type == DOC_STRING ? member->text : NULL;
}

bool doc_is_true(const struct doc *node)
{
	return node && node->type == DOC_BOOL && strcasecmp(node->text, "true") == 0;
}

struct doc *doc_add(struct arena *arena, struct doc *parent, const char *key, enum doc_type type)
{
	struct doc *node = arena_new(arena, struct doc);

	*node = (struct doc){ .type = type, .key = key };
	if (parent) {
		*(parent->last ? &parent->last->next : &parent->first) = node;
		parent->last = node;
	}
	return node;
}

static struct doc *with_text(struct doc *node, const char *text)
{
	node->text = text;
	return node;
}

struct doc *doc_add_string(struct arena *arena, struct doc *parent, const char *key, const char *text)
{
	return with_text(doc_add(arena, parent, key, DOC_STRING), text ? text : "");
}

struct doc *doc_add_int(struct arena *arena, struct doc *parent, const char *key, int64_t value)
{
	return with_text(doc_add(arena, parent, key, DOC_NUMBER), arena_printf(arena, "%" PRId64, value));
}

struct doc *doc_add_bool(struct arena *arena, struct doc *parent, const char *key, bool value)
{
	return with_text(doc_add(arena, parent, key, DOC_BOOL), value ? "true" : "false");
}

struct doc *doc_add_strings(struct arena *arena, struct doc *parent, const char *key,
			    const struct strlist *texts)
{
	struct doc *list = doc_add(arena, parent, key, DOC_LIST);

	vec_each(text, texts)
		doc_add_string(arena, list, NULL, *text);
	return list;
}
