#include <stdlib.h>

#include "base/arena.h"
#include "base/text.h"
#include "spec/net/host_rule.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct host_rule rule, again;
	struct err err;

	if (host_rule_parse_ascii(arena_copy(&arena, data, size), &rule, &err) < 0)
		return 0;

	struct host_rule_text spelled = host_rule_format(&rule);

	if (strpbrk(spelled.text, ", ") || host_rule_parse_ascii(spelled.text, &again, &err) < 0 ||
	    !streq(host_rule_format(&again).text, spelled.text))
		abort();
	return 0;
}
