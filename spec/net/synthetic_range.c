#include "spec/net/synthetic_range.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

enum {
	/* The link's own addresses lie in the default range's first block, so every range passes over it. */
	RESERVED = 256,
	BITS_MIN = 8,
	BITS_MAX = 23,
};

static bool parse_range(const char *text, uint32_t *base, uint64_t *bits)
{
	char copy[64];
	struct in_addr address;

	if ((size_t)snprintf(copy, sizeof(copy), "%s", text) >= sizeof(copy))
		return false;
	char *rest = text_trim(copy);
	const char *first = strsep(&rest, "/");

	if (!rest || inet_pton(AF_INET, first, &address) != 1 || !parse_uint(rest, BITS_MAX, bits))
		return false;
	*base = ntohl(address.s_addr);
	return *bits >= BITS_MIN && !(*base << *bits);
}

static bool routable(uint32_t address)
{
	return address >> 24 != 0 && address >> 24 != IN_LOOPBACKNET && !IN_MULTICAST(address);
}

int synthetic_range_parse(const char *text, struct synthetic_range *range, struct err *err)
{
	uint32_t base;
	uint64_t bits;

	text = text ? text : "198.18.0.0/15";
	if (!parse_range(text, &base, &bits) || !routable(base)) {
		err_msg(err, EINVAL, "cannot give out synthetic addresses from '%.64s'", text);
		return err_remedy(err, "write an IPv4 unicast range from /8 to /23, as in 100.100.0.0/16");
	}
	uint32_t count = (UINT32_MAX >> bits) - RESERVED;

	*range = (struct synthetic_range){ base + RESERVED, count < SYNTHETIC_MAX ? count : SYNTHETIC_MAX };
	return 0;
}
