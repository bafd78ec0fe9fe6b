/* The input is the client's bytes, a form feed, and the server's bytes. No split may change what is found. */
#include "tests/fuzz/netns/wire/followed.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes server = { (const char *)data, size }, client = http_cut(&server, '\f');
	struct followed whole = follow(client, server, size + 1),
			split = follow(client, server, 1 + size % 7);

	if (whole.requests != split.requests || whole.head_starts != split.head_starts ||
	    whole.passed != split.passed || whole.opaque != split.opaque || whole.refused != split.refused)
		abort();
	return 0;
}
