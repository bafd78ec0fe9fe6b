/* A policy that loads is written out as one that loads to the same. */
#include <stdlib.h>

#include "base/text.h"
#include "spec/doc/yaml.h"
#include "spec/policy/fields.h"

static bool rewrite(struct arena *arena, struct bytes *text)
{
	struct policy policy = { 0 };
	struct err err;

	return policy_load_text(arena, &policy, "fuzz", *text, &err) == 0 &&
	       policy_check(&policy, &err) == 0 &&
	       yaml_format(arena, policy_encode(arena, &policy, ENCODE_TO_KEEP), text, &err) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct bytes first = { arena_copy(&arena, data, size), size };

	if (!rewrite(&arena, &first) || first.len > YAML_SIZE_MAX)
		return 0;
	struct bytes second = first;

	if (!rewrite(&arena, &second) || !streq(first.data, second.data))
		abort();
	return 0;
}
