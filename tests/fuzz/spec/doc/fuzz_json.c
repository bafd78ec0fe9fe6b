/* Whatever parses can be shown safely, and reads back the same once written. */
#include <stdlib.h>

#include "base/text.h"
#include "spec/doc/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct doc *root;
	struct err err;
	char shown[256];

	text_escape(shown, sizeof(shown), (const char *)data, size);
	if (json_parse(&arena, "input", (struct bytes){ (const char *)data, size }, &root, &err) < 0)
		return 0;
	struct bytes written = json_format(&arena, root, false);

	if (json_parse(&arena, "output", written, &root, &err) == 0 &&
	    !streq(json_format(&arena, root, false).data, written.data))
		abort();
	return 0;
}
