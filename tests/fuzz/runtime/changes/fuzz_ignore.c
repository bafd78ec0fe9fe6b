#include "runtime/changes/snapshot/ignore.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	const struct ignore *rules = ignore_add(&arena, NULL, "/top", arena_copy(&arena, data, size));

	ignore_has_folder(rules, "/top/a");
	ignore_has_folder(rules, "/top/a/b/a/b/node_modules");
	return 0;
}
