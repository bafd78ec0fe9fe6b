#include "spec/git/index.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct bytes index = { (const char *)data, size };
	struct strlist paths = { 0 };

	git_index_links(&arena, index, GIT_SHA1_LEN, &paths);
	git_index_links(&arena, index, GIT_SHA256_LEN, &paths);
	return 0;
}
