#include <stdlib.h>

#include "runtime/state/codec.h"
#include "spec/doc/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct state state = STATE_INIT, again = STATE_INIT;
	struct doc *root;
	struct err err;

	if (json_parse(&arena, "state", (struct bytes){ (const char *)data, size }, &root, &err) == 0 &&
	    state_from_doc(&arena, "state", root, &state, &err) == 0 &&
	    state_from_doc(&arena, "state", state_to_doc(&arena, &state), &again, &err) < 0)
		abort();
	return 0;
}
