/* Distinct strings, in the order of their first coming. The zero value is empty. */
#pragma once

#include "base/vec.h"

struct text_set {
	struct strlist texts;
	void *tree;
};

bool text_set_has(const struct text_set *set, const char *text);
/* Copies TEXT, if it is new. */
void text_set_add(struct arena *arena, struct text_set *set, const char *text);
/* Frees the index; `texts` stays. */
void text_set_close(struct text_set *set);
