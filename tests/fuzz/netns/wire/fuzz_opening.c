#include "tests/fuzz/netns/wire/wire_parsers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	require_split_agrees(of_tls, data, size);
	require_split_agrees(of_opening, data, size);
	return 0;
}
