#include "spec/convert/text_set.h"

#include <search.h>
#include <string.h>

static int by_text(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void leave_to_arena(void *text)
{
	(void)text;
}

bool text_set_has(const struct text_set *set, const char *text)
{
	return tfind(text, &set->tree, by_text);
}

void text_set_add(struct arena *arena, struct text_set *set, const char *text)
{
	if (text_set_has(set, text))
		return;
	const char *copy = arena_strdup(arena, text);

	vec_push(arena, &set->texts, copy);
	tsearch(copy, &set->tree, by_text);
}

void text_set_close(struct text_set *set)
{
	tdestroy(set->tree, leave_to_arena);
	set->tree = NULL;
}
