#include "spec/doc/yaml_node.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"

#define DIGITS "0123456789"

/* Only what JSON would call a number, so that the text can be written out as one. */
static bool is_number(const char *text)
{
	text += *text == '-';
	size_t whole = strspn(text, DIGITS);

	if (whole == 0 || (whole > 1 && *text == '0'))
		return false;
	text += whole;
	return !*text || (text[0] == '.' && text[1] && !text[1 + strspn(text + 1, DIGITS)]);
}

enum doc_type yaml_plain_type(const char *text)
{
	if (!*text || streq(text, "~") || strcasecmp(text, "null") == 0)
		return DOC_NULL;
	if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
		return DOC_BOOL;
	return is_number(text) ? DOC_NUMBER : DOC_STRING;
}

/* libyaml quotes what would break the syntax, but not what would change type: 0x10, 22:22, no, 2026-01-01. */
bool yaml_needs_quotes(const char *text)
{
	static const char *const words[] = { "",    "~", "null", "true", "false", "yes",  "no",	 "on",
					     "off", "y", "n",	 "<<",	 "=",	  ".inf", ".nan" };

	array_each(word, words)
		if (strcasecmp(text, *word) == 0)
			return true;
	return strchr("*[\n", *text) || strchr(text, '\n') ||
	       (strchr("0123456789+-.", *text) && strpbrk(text, "0123456789") &&
		!text[strspn(text, "0123456789abcdefABCDEFxoTZ_:+-. ")]);
}

void yaml_append(struct doc *parent, struct doc *child)
{
	child->next = NULL;
	*(parent->last ? &parent->last->next : &parent->first) = child;
	parent->last = child;
}

struct member {
	struct doc *node;
	size_t rank;
	bool merged, hidden;
};

struct members VEC_OF(struct member);

static int by_rank(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return (a->rank > b->rank) - (a->rank < b->rank);
}

static int by_key(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = strcmp(a->node->key, b->node->key);

	return order ? order : a->merged != b->merged ? a->merged - b->merged : by_rank(a, b);
}

static bool add_merged(struct arena *arena, const struct doc *from, struct members *members)
{
	if (from->type == DOC_LIST) {
		doc_each(item, from)
			if (!add_merged(arena, item, members))
				return false;
		return true;
	}
	if (from->type != DOC_MAP)
		return false;
	doc_each(member, from) {
		struct yaml_value *copy = arena_new(arena, struct yaml_value);

		*copy = *(const struct yaml_value *)member;
		copy->span.shared = true;
		vec_push(arena, members, { &copy->doc, members->len, .merged = true });
	}
	return true;
}

int yaml_finish_map(struct arena *arena, const char *name, struct doc *map, struct err *err)
{
	struct members members = { 0 };

	for (struct doc *member = map->first; member; member = member->next) {
		if (!streq(member->key, "<<"))
			vec_push(arena, &members, { member, members.len });
		else if (!add_merged(arena, member, &members))
			return err_msg(err, EINVAL, "%s:%u: << takes a map", name, member->line);
	}
	map->first = map->last = NULL;
	if (members.len == 0)
		return 0;
	qsort(members.items, members.len, sizeof(*members.items), by_key);
	for (struct member *member = members.items + 1; member < members.items + members.len; member++) {
		member->hidden = streq(member->node->key, member[-1].node->key);
		if (member->hidden && !member->merged) {
			err_msg(err, EINVAL, "%s:%u: repeated key '%s' (first on line %u)", name,
				member->node->line, member->node->key, member[-1].node->line);
			return err_remedy(err, "join the two");
		}
	}
	qsort(members.items, members.len, sizeof(*members.items), by_rank);
	vec_each(member, &members)
		if (!member->hidden)
			yaml_append(map, member->node);
	return 0;
}
