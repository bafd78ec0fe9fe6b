#include "spec/paths/pattern.h"

#include <fnmatch.h>

#include "base/text.h"

#define WILDCARDS "*?["

char *pattern_trim(struct arena *arena, const char *text)
{
	char *copy = arena_strdup(arena, text);

	for (size_t len = strlen(copy);;) {
		if (len > 1 && copy[len - 1] == '/')
			len--;
		else if (len >= 3 && streq(copy + len - 3, "/**"))
			len -= 2;
		else
			return streq(copy, "**") ? arena_strdup(arena, ".") : copy;
		copy[len] = '\0';
	}
}

long pattern_base_len(const char *text)
{
	size_t len = strcspn(text, WILDCARDS);

	if (!text[len])
		return -1;
	while (len && text[len - 1] != '/')
		len--;
	return (long)len;
}

static enum part_type type_of(const char *text)
{
	if (streq(text, "**"))
		return PART_ANY_DEPTH;
	if (!strpbrk(text, WILDCARDS "\\"))
		return PART_NAME;
	return text[0] == '*' && !strpbrk(text + 1, WILDCARDS "\\") ? PART_SUFFIX : PART_GLOB;
}

struct parts VEC_OF(struct pattern_part);

static int add_parts(struct arena *arena, struct parts *parts, const char *text, bool plain, struct err *err)
{
	for (char *rest = arena_strdup(arena, text); rest;) {
		const char *name = strsep(&rest, "/");
		enum part_type type = plain ? PART_NAME : type_of(name);

		if (streq(name, ".."))
			return err_msg(err, EINVAL, "'..' cannot follow a wildcard");
		if (!*name || streq(name, "."))
			continue;
		if (type == PART_ANY_DEPTH && parts->len && parts->items[parts->len - 1].type == type)
			continue;
		if (parts->len == PATTERN_PARTS_MAX)
			return err_msg(err, E2BIG, "a pattern can have at most %d parts", PATTERN_PARTS_MAX);
		vec_push(arena, parts, { type, name });
	}
	return 0;
}

int pattern_compile(struct arena *arena, const char *base, const char *rest, const void *owner,
		    const struct pattern_part **pattern, struct err *err)
{
	struct parts parts = { 0 };

	TRY(add_parts(arena, &parts, base, true, err));
	TRY(add_parts(arena, &parts, rest, false, err));
	if (parts.len && parts.items[parts.len - 1].type == PART_ANY_DEPTH)
		parts.len--;
	vec_push(arena, &parts, { PART_END, "" });
	vec_each(part, &parts)
		part->owner = owner;
	*pattern = parts.items;
	return 0;
}

/* A pattern's parts enter a state in rising order, so a repeat is one of the last two. */
static void add_once(struct arena *arena, struct pattern_state *state, const struct pattern_part *part)
{
	for (size_t back = 1; back <= 2 && back <= state->len; back++)
		if (state->items[state->len - back] == part)
			return;
	vec_push(arena, state, part);
}

void pattern_begin(struct arena *arena, struct pattern_state *state, const struct pattern_part *pattern)
{
	add_once(arena, state, pattern);
	if (pattern->type == PART_ANY_DEPTH)
		add_once(arena, state, pattern + 1);
}

static bool part_matches(const struct pattern_part *part, const char *name)
{
	if (part->type == PART_NAME)
		return part->text[0] == name[0] && streq(part->text, name);
	if (part->type == PART_SUFFIX)
		return text_ends_with(name, part->text + 1);
	return part->type == PART_GLOB && fnmatch(part->text, name, 0) == 0;
}

void pattern_step(struct arena *arena, const struct pattern_state *state, const char *name, bool folder,
		  struct pattern_state *next)
{
	next->len = 0;
	vec_each(each, state) {
		const struct pattern_part *part = *each;

		if (part->type == PART_ANY_DEPTH) {
			if (folder)
				pattern_begin(arena, next, part);
		} else if (part_matches(part, name) && (folder || part[1].type == PART_END)) {
			pattern_begin(arena, next, part + 1);
		}
	}
}
