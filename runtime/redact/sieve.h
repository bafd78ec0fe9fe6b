/* A set of four-byte words that may hold a few more than were added. Nearly all text is passed over by it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
	SIEVE_BLOCK = 8,
	SIEVE_BLOCK_READS = SIEVE_BLOCK + 3,
};

struct sieve {
	bool slots[1 << 17];
};

static inline uint32_t sieve_word(const void *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static inline uint32_t sieve_slot(uint32_t word)
{
	return (word * 0x9e3779b1U) >> 15;
}

static inline void sieve_add(struct sieve *sieve, uint32_t word)
{
	sieve->slots[sieve_slot(word)] = true;
}

static inline bool sieve_has(const struct sieve *sieve, uint32_t word)
{
	return sieve->slots[sieve_slot(word)];
}

/* Whether it has any of eight words that start STRIDE apart, with the bits of FOLD set. It has no branch. */
static inline bool sieve_has_any(const struct sieve *sieve, const unsigned char *first, unsigned stride,
				 uint32_t fold)
{
	bool found = false;

#pragma GCC unroll 8
	for (size_t i = 0; i < SIEVE_BLOCK; i++)
		found |= sieve_has(sieve, sieve_word(first + i * stride) | fold);
	return found;
}
