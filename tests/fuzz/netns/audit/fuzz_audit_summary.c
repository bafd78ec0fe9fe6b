#include <string.h>

#include "netns/audit/summary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct audit_summary summary = { .arena = &arena };
	struct strlist lines = strlist_split(&arena, arena_copy(&arena, data, size), '\n');

	vec_each(line, &lines)
		audit_summary_add(&summary, (struct bytes){ *line, strlen(*line) });
	audit_summary_finish(&summary);
	return 0;
}
