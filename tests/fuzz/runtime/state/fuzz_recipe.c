#include <stdlib.h>
#include <string.h>

#include "runtime/state/recipe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct recipe recipe;
	struct err err;

	if (recipe_parse(&arena, (struct bytes){ arena_copy(&arena, data, size), size }, &recipe, &err) < 0)
		return 0;
	struct bytes again = recipe_format(&arena, &recipe);

	if (again.len != size || memcmp(again.data, data, size) != 0)
		abort();
	return 0;
}
