#include "spec/login/template.h"

#include "base/text.h"

static const char *name_of(const struct doc *node)
{
	return node && node->type == DOC_STRING ? text_after(node->text, "$") : NULL;
}

static const char *words_name_of(const struct doc *node)
{
	return node->type == DOC_LIST && node->first == node->last ? name_of(node->first) : NULL;
}

/* TOKEN_KINDS for a fact. */
static enum token_kind kind_of(const char *name)
{
	enum token_kind kind = 0;

	while (kind < TOKEN_KINDS && !streq(name, token_names[kind]))
		kind++;
	return kind;
}

static struct doc *fill(struct arena *arena, const struct doc *node, const struct grant *grant,
			struct doc *parent)
{
	const char *name = name_of(node), *words = words_name_of(node), *text = node->text;

	if (words) {
		struct strlist list = strlist_split(arena, grant_fact(grant, words) ?: "", ' ');

		return doc_add_strings(arena, parent, node->key, &list);
	}
	if (name && kind_of(name) < TOKEN_KINDS && !grant->tokens[kind_of(name)])
		return NULL;
	if (name)
		text = kind_of(name) < TOKEN_KINDS ? grant_stand_in(arena, grant, kind_of(name))
						   : grant_fact(grant, name);
	struct doc *copy = doc_add(arena, parent, node->key, name && !text ? DOC_NULL : node->type);

	copy->text = text;
	doc_each(child, node)
		if (!fill(arena, child, grant, copy))
			return NULL;
	return copy;
}

static void adopt(struct arena *arena, struct doc *map, const struct doc *member)
{
	struct doc *copy = doc_add(arena, map, member->key, member->type);

	*copy = *member;
	copy->next = NULL;
}

struct doc *template_fill(struct arena *arena, const struct doc *template, const struct grant *grant)
{
	struct doc *map = doc_add(arena, NULL, NULL, DOC_MAP);

	doc_each(member, template) {
		const struct doc *filled = fill(arena, member, grant, NULL);

		if (filled)
			adopt(arena, map, filled);
	}
	return map->first ? map : NULL;
}

bool template_read(struct arena *arena, const struct doc *template, const struct doc *file,
		   struct grant *grant)
{
	const char *name = name_of(template) ?: words_name_of(template);
	struct strlist words = { 0 };
	bool any = false;

	if (!file)
		return false;
	if (!name) {
		doc_each(member, template)
			any |= member->key && template_read(arena, member, doc_get(file, member->key), grant);
		return any;
	}
	doc_each(word, file)
		if (word->type == DOC_STRING)
			vec_push(arena, &words, word->text);
	const char *text = file->type == DOC_STRING ? file->text : strlist_join(arena, &words, " ");

	if (kind_of(name) == TOKEN_KINDS && *text)
		vec_push(arena, &grant->facts, { name, text });
	if (kind_of(name) == TOKEN_KINDS || !token_is_valid(text))
		return false;
	grant->tokens[kind_of(name)] = text;
	return true;
}

struct doc *template_merge(struct arena *arena, const struct doc *template, const struct doc *file,
			   const struct doc *filled)
{
	struct doc *merged = doc_add(arena, NULL, NULL, DOC_MAP);

	doc_each(member, file)
		if (member->key && !doc_get(template, member->key))
			adopt(arena, merged, member);
	doc_each(member, filled)
		adopt(arena, merged, member);
	return merged;
}
