#include "runtime/changes/snapshot/tree.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct tree tree;

	if (tree_parse(&arena, (const char *)data, size, &tree) && tree.len)
		tree_below(&tree, tree.items[tree.len / 2].path);
	return 0;
}
