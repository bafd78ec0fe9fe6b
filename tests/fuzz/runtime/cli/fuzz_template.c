#include "runtime/cli/format/template.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct doc *root = doc_add(&arena, NULL, NULL, DOC_MAP), *inner = doc_add(&arena, root, "A", DOC_MAP);
	const char *text;
	struct err err;

	doc_add_string(&arena, inner, "B", "text");
	doc_add_int(&arena, doc_add(&arena, root, "L", DOC_LIST), NULL, 1);
	template_render(&arena, arena_copy(&arena, data, size), root, &text, &err);
	return 0;
}
