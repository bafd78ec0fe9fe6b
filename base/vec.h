/* Growable arrays in an arena. The zero value is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define array_each(item, array) \
	for (__auto_type item = &(array)[0]; item < (array) + ARRAY_LEN(array); item++)

#define VEC_OF(type)             \
	{                        \
		type *items;     \
		size_t len, cap; \
	}
/* An unnamed vector type. To pass one around, name it: struct things VEC_OF(struct thing); */
#define VEC(type) struct VEC_OF(type)

/* Returns ITEMS with room for one more item and a zeroed one after it. */
void *vec_grow(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size);

/* Appends a zeroed item and returns a pointer to it, good until the next append. */
#define vec_add(arena, vec)                                                                              \
	({                                                                                               \
		__auto_type vec_ = (vec);                                                                \
		vec_->items = vec_grow(arena, vec_->items, vec_->len, &vec_->cap, sizeof(*vec_->items)); \
		&vec_->items[vec_->len++];                                                               \
	})

#define vec_push(arena, vec, ...)                              \
	do {                                                   \
		__typeof__(*(vec)->items) item_ = __VA_ARGS__; \
		*vec_add(arena, vec) = item_;                  \
	} while (0)

/* ITEM is declared as a pointer to each element in turn. */
#define vec_each(item, vec) \
	for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->len; item++)

/* Once it has an item, `items` ends in NULL, as argv does. */
struct strlist VEC_OF(const char *);

bool strlist_has(const struct strlist *list, const char *text);
/* As strcmp does. */
void strlist_sort(struct strlist *list);
bool strlist_has_sorted(const struct strlist *list, const char *text);
void strlist_extend(struct arena *arena, struct strlist *list, const struct strlist *more);
/* The strings are copied too. */
struct strlist strlist_copy(struct arena *arena, const struct strlist *list);
/* Appends each string up to a NULL. */
void strlist_add_all(struct arena *arena, struct strlist *list, const char *const *texts);
/* The pieces between SEPARATORs, trimmed of white space, without the empty ones. */
struct strlist strlist_split(struct arena *arena, const char *text, char separator);
char *strlist_join(struct arena *arena, const struct strlist *list, const char *separator);
/* TEXT with NEW in place of each OLD, which is not empty. */
char *arena_replace(struct arena *arena, const char *text, const char *old, const char *new);

struct pair {
	const char *key, *value;
};

struct pairlist VEC_OF(struct pair);

/* The last value under KEY, or NULL. */
const char *pairlist_get(const struct pairlist *list, const char *key);
