#include "base/mountinfo.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct host_mounts mounts = mountinfo_parse(&arena, arena_copy(&arena, data, size));

	mountinfo_type(&mounts, "/home/a");
	mountinfo_below(&mounts, "/home");
	mountinfo_aliases(&arena, &mounts, "/home/a");
	return 0;
}
