/* cmocka with the headers that it needs first, and a seeded generator for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define assert_contains(text, part)                                        \
	do {                                                               \
		const char *text_ = (text), *part_ = (part);               \
		if (!strstr(text_, part_))                                 \
			fail_msg("'%s' does not hold '%s'", text_, part_); \
	} while (0)

struct rng {
	uint64_t state;
};

/* The same sequence on every run, unless TEST_SEED in the environment asks for another. */
static inline struct rng rng_seeded(uint64_t seed)
{
	const char *other = getenv("TEST_SEED");

	return (struct rng){ seed ^ (other ? strtoull(other, NULL, 0) << 32 : 0) };
}

/* SplitMix64. */
static inline uint64_t rng_next(struct rng *rng)
{
	uint64_t z = rng->state += 0x9e3779b97f4a7c15;

	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
	z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
	return z ^ (z >> 31);
}

/* From 0 to BOUND - 1. */
static inline size_t rng_below(struct rng *rng, size_t bound)
{
	return (size_t)(rng_next(rng) % bound);
}

#define rng_pick(rng, array) ((array)[rng_below(rng, sizeof(array) / sizeof((array)[0]))])

static inline void rng_bytes(struct rng *rng, void *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++)
		((uint8_t *)bytes)[i] = (uint8_t)rng_next(rng);
}

/* LEN characters out of ALPHABET, then a NUL. */
static inline char *rng_text(struct rng *rng, char *text, size_t len, const char *alphabet)
{
	for (size_t i = 0; i < len; i++)
		text[i] = alphabet[rng_below(rng, strlen(alphabet))];
	text[len] = '\0';
	return text;
}
