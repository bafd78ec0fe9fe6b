#include <stdint.h>
#include <stdlib.h>

#include "runtime/supervise/escapes.h"

/* However the output is split, the same places lie between sequences. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct escapes whole = { 0 }, bytewise = { 0 };

	escapes_feed(&whole, (const char *)data, size);
	for (size_t at = 0; at < size; at++)
		escapes_feed(&bytewise, (const char *)data + at, 1);
	if (escapes_between(&whole) != escapes_between(&bytewise))
		abort();
	return 0;
}
