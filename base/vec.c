#include "base/vec.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

void *vec_grow(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size)
{
	if (len + 2 <= *cap) {
		memset((char *)items + len * item_size, 0, 2 * item_size);
		return items;
	}
	*cap = len * 2 + 4;
	void *larger = arena_alloc(arena, *cap * item_size);

	return len ? memcpy(larger, items, len * item_size) : larger;
}

bool strlist_has(const struct strlist *list, const char *text)
{
	vec_each(item, list)
		if (streq(*item, text))
			return true;
	return false;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strlist_sort(struct strlist *list)
{
	if (list->len)
		qsort(list->items, list->len, sizeof(*list->items), by_text);
}

bool strlist_has_sorted(const struct strlist *list, const char *text)
{
	return list->len && bsearch(&text, list->items, list->len, sizeof(*list->items), by_text);
}

void strlist_extend(struct arena *arena, struct strlist *list, const struct strlist *more)
{
	vec_each(item, more)
		vec_push(arena, list, *item);
}

struct strlist strlist_copy(struct arena *arena, const struct strlist *list)
{
	struct strlist copy = { 0 };

	vec_each(text, list)
		vec_push(arena, &copy, arena_strdup(arena, *text));
	return copy;
}

void strlist_add_all(struct arena *arena, struct strlist *list, const char *const *texts)
{
	for (; *texts; texts++)
		vec_push(arena, list, *texts);
}

struct strlist strlist_split(struct arena *arena, const char *text, char separator)
{
	const char separators[] = { separator, '\0' };
	char *rest = arena_strdup(arena, text);
	struct strlist list = { 0 };

	while (rest) {
		const char *piece = text_trim(strsep(&rest, separators));

		if (*piece)
			vec_push(arena, &list, piece);
	}
	return list;
}

char *strlist_join(struct arena *arena, const struct strlist *list, const char *separator)
{
	size_t size = 1;

	vec_each(item, list)
		size += strlen(*item) + strlen(separator);
	char *text = arena_alloc(arena, size), *end = text;

	vec_each(item, list)
		end = stpcpy(item == list->items ? end : stpcpy(end, separator), *item);
	return text;
}

char *arena_replace(struct arena *arena, const char *text, const char *old, const char *new)
{
	struct strlist pieces = { 0 };

	for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
		vec_push(arena, &pieces, arena_copy(arena, text, (size_t)(found - text)));
	vec_push(arena, &pieces, text);
	return strlist_join(arena, &pieces, new);
}

const char *pairlist_get(const struct pairlist *list, const char *key)
{
	for (size_t i = list->len; i-- > 0;)
		if (streq(list->items[i].key, key))
			return list->items[i].value;
	return NULL;
}
