/* Where the bytes are split changes nothing, and any push can be refused. */
#include <stdlib.h>

#include "netns/wire/git_push.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct git_push whole = { 0 }, split = { 0 };
	struct bytes bytes = { (const char *)data, size };
	enum parse result = git_push_parse(&arena, bytes, &whole);
	enum parse other = git_push_parse(&arena, (struct bytes){ bytes.data, size / 2 }, &split);

	if (other == PARSE_MORE)
		other = git_push_parse(&arena, bytes, &split);
	if (result != other || whole.commands.len != split.commands.len || whole.len > size)
		abort();
	if (result == PARSE_DONE && git_push_refusal(&arena, &whole, "no", "no").len == 0)
		abort();
	return 0;
}
