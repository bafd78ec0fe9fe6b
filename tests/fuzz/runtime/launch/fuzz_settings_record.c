#include <stdlib.h>
#include <string.h>

#include "runtime/launch/settings_record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct settings_record record =
		settings_record_parse(&arena, (struct bytes){ arena_copy(&arena, data, size), size });
	struct bytes again = settings_record_format(&arena, &record);

	/* Only a whole record is taken. */
	if (record.len && (again.len != size || memcmp(again.data, data, size) != 0))
		abort();
	return 0;
}
