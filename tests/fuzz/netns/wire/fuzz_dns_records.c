#include "tests/fuzz/netns/wire/wire_parsers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (uint16_t type = 0; type <= DNS_TYPE_SRV; type++)
		if (dns_is_fetched(type) && !fetched_is_stable(type, size % 2, data, size))
			abort();
	return 0;
}
