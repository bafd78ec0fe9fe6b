#include <string.h>

#include "spec/paths/pattern.h"

/* A pattern, then one name on each line. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	char *rest = arena_copy(&arena, data, size);
	const char *text = pattern_trim(&arena, strsep(&rest, "\n"));
	struct pattern_state states[2] = { 0 };
	const struct pattern_part *pattern;
	struct err err;

	if (pattern_base_len(text) < 0 || pattern_compile(&arena, "/", text, NULL, &pattern, &err) < 0)
		return 0;
	pattern_begin(&arena, &states[0], pattern);
	for (size_t depth = 0; rest; depth++)
		pattern_step(&arena, &states[depth % 2], strsep(&rest, "\n"), true, &states[(depth + 1) % 2]);
	return 0;
}
