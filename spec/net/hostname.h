/* A host name in its one spelling: ASCII, lower case, no trailing dot. Only hostname_parse makes one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	HOSTNAME_MAX = 253,
	HOSTNAME_LABEL_MAX = 63
};

struct hostname {
	unsigned char len;
	char text[HOSTNAME_MAX + 1];
};

/*
 * Takes labels of letters, digits, '-' and '_', in any case, with or without one trailing dot. Refuses a name
 * whose last label is a number, because the resolver would read 0x7f.1 or 2130706433 as an address.
 */
bool hostname_parse(const char *bytes, size_t len, struct hostname *name);

bool hostname_equal(const struct hostname *a, const struct hostname *b);
