/* Finds, in one pass, each place where one of a few pairs of bytes starts. */
#pragma once

#include <stdint.h>

enum {
	SIEVE_PAIRS = 8
};

/* The zero value has no pair. Each has a bit, set under the low and the high half of each of its bytes. */
struct sieve {
	uint8_t low[2][16], high[2][16];
};

void sieve_add(struct sieve *sieve, unsigned index, const char pair[2]);
/* The bits of the pairs that start at AT, which has two bytes. */
unsigned sieve_test(const struct sieve *sieve, const char *at);
/* The first such place from AT on; or NULL. */
const char *sieve_find(const struct sieve *sieve, const char *at, const char *end);
