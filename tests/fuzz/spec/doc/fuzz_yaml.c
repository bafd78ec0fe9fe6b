/* The reader, and the editor, which must refuse or else leave YAML. */
#include <stdlib.h>

#include "spec/doc/yaml.h"
#include "spec/doc/yaml_edit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct bytes text = { arena_copy(&arena, data, size), size };
	struct doc list = { DOC_LIST }, *root;
	struct err err;

	doc_add_string(&arena, &list, NULL, "ok.test:443");
	(void)yaml_edit_nest(&arena, "fuzz", &text, "network", "allow", &err);
	if (yaml_edit_add(&arena, "fuzz", &text, "network.allow", &list, &err) < 0)
		return 0;
	if (yaml_parse(&arena, "fuzz", text, &root, &err) < 0 || !doc_get(doc_get(root, "network"), "allow"))
		abort();
	return 0;
}
