/* Finds, in one pass, each place where one of a few short marks starts. */
#pragma once

#include <stdint.h>

enum {
	SIEVE_MARKS = 8,
	MARK_LEN = 3
};

/* The zero value has no mark. Each has a bit, set under the low and the high half of each of its bytes. */
struct sieve {
	uint8_t low[MARK_LEN][16], high[MARK_LEN][16];
};

void sieve_add(struct sieve *sieve, unsigned index, const char mark[MARK_LEN]);
/* The bits of the marks that start at AT, which has MARK_LEN bytes. */
unsigned sieve_test(const struct sieve *sieve, const char *at);
/* The first such place from AT on; or NULL. */
const char *sieve_find(const struct sieve *sieve, const char *at, const char *end);
