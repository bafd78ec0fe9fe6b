#include <stdlib.h>

#include "runtime/state/log.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes rest = { (const char *)data, size };
	size_t used = 0;

	for (struct log_record record; log_parse(&rest, &record) > 0;) {
		used += LOG_HEADER_LEN + record.content.len;
		if (used + rest.len != size || used > size || !record.content.len || record.stream < 1 ||
		    record.stream > 2)
			abort();
	}
	return 0;
}
