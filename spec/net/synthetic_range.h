/* The IPv4 range from which allowed names get their addresses inside a sandbox. */
#pragma once

#include <stdint.h>

#include "base/err.h"

/* The ends of the sandbox's link, whatever the range. The resolver and the proxies are at the gateway's. */
#define GATEWAY_ADDRESS "198.18.0.1"
#define SANDBOX_ADDRESS "198.18.0.2"

/* The gateway's page of what was refused. */
#define GATEWAY_NAME "hedgerow.internal"
#define GATEWAY_PAGE_VARIABLE "HEDGEROW_REFUSALS"

/* What a sandbox with a gateway needs in /etc/resolv.conf. */
#define GATEWAY_RESOLV_CONF "nameserver " GATEWAY_ADDRESS "\n"

enum {
	SYNTHETIC_MAX = 65536
};

/* The addresses that are handed out, in host byte order. */
struct synthetic_range {
	uint32_t first, count;
};

/* TEXT is ADDRESS/BITS, or NULL for 198.18.0.0/15. */
int synthetic_range_parse(const char *text, struct synthetic_range *range, struct err *err);
