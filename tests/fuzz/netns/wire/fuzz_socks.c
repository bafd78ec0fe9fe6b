#include "tests/fuzz/netns/wire/wire_parsers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	require_split_agrees(of_greeting, data, size);
	require_split_agrees(of_socks, data, size);
	require_split_agrees(of_socks_answer, data, size);
	return 0;
}
