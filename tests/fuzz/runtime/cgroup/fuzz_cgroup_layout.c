/* The input is /proc/self/cgroup, a NUL, and /proc/self/mountinfo; without a NUL it serves as both. */
#include <string.h>

#include "runtime/cgroup/internal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	const char *text = arena_copy(&arena, data, size);
	size_t len = strlen(text);
	struct host_mounts mounts = mountinfo_parse(&arena, text + (len < size ? len + 1 : 0));
	struct hierarchies all = hierarchies_parse(&arena, text, &mounts);

	hierarchy_of(&all, "memory");
	return 0;
}
