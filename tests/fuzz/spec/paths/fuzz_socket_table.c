#include <stdlib.h>
#include <string.h>

#include "spec/paths/socket_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	const char *table = arena_copy(&arena, data, size);
	struct strlist paths = socket_table_paths(&arena, table);

	vec_each(path, &paths)
		if (**path != '/' || !strstr(table, *path))
			abort();
	return 0;
}
