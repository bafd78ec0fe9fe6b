#include "base/vec.h"
#include "tests/fuzz/netns/wire/wire_parsers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint16_t types[] = { DNS_TYPE_CNAME, DNS_TYPE_MX, DNS_TYPE_TXT, DNS_TYPE_SRV };

	array_each(type, types)
		if (!fetched_is_stable(*type, size % 2, data, size))
			abort();
	return 0;
}
