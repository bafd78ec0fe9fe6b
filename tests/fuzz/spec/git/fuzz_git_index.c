#include <stdlib.h>

#include "spec/git/index.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct bytes index = { (const char *)data, size };
	struct strlist paths = { 0 };

	git_index_links(&arena, index, GIT_SHA1_LEN, &paths);
	git_index_links(&arena, index, GIT_SHA256_LEN, &paths);
	struct git_id shared;

	/* The second half of the input is the shared index. */
	if (git_index_shared((struct bytes){ index.data, size / 2 }, GIT_SHA1_LEN, &shared))
		index = git_index_join(&arena, (struct bytes){ index.data, size / 2 },
				       (struct bytes){ index.data + size / 2, size - size / 2 },
				       GIT_SHA1_LEN);
	struct git_entries entries = { 0 }, again = { 0 };

	if (!git_index_select(&arena, index, GIT_SHA1_LEN, NULL, &entries) || !entries.len)
		return 0;
	entries.items->skipped = true;
	struct bytes marked =
		git_index_mark(&arena, index, GIT_SHA1_LEN, &(struct git_entries){ entries.items, 1 });

	if (marked.data &&
	    (!git_index_select(&arena, marked, GIT_SHA1_LEN, NULL, &again) || again.len != entries.len))
		abort();
	return 0;
}
