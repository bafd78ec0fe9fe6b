#include <stdlib.h>

#include "base/text.h"
#include "runtime/state/journal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct bytes rest = { (const char *)data, size };

	for (struct journal_entry entry, again; journal_parse(&arena, &rest, &entry);) {
		struct bytes line = journal_format(&arena, &entry);

		if (!journal_parse(&arena, &line, &again) || line.len || again.time_ns != entry.time_ns ||
		    !streq(again.workspace, entry.workspace) ||
		    !streq(again.event.target, entry.event.target) ||
		    !streq(again.event.rule, entry.event.rule))
			abort();
	}
	return 0;
}
