#include "runtime/cli/format/moment.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	uint64_t ns;

	moment_parse(arena_copy(&arena, data, size), 1ULL << 60, &ns);
	return 0;
}
