/* The part of a stream that the redactor still has. Scanners mark bytes in it; offsets count from the
 * stream's start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
	WINDOW_BEHIND = 64, /* a scanner may look this far behind its `keep` */
	WINDOW_HOLD = 8192, /* and `keep` is never further than this from the end */
	WINDOW_SIZE = 40960,
	GLIMPSE_MAX = 3, /* how much of a possible secret a pause may show */
};

struct window {
	uint64_t start, end;
	bool last; /* nothing follows `end` */
	unsigned char bytes[WINDOW_SIZE];
	unsigned char hidden[WINDOW_SIZE];
};

/* How far a scanner has come. */
struct progress {
	uint64_t keep;	  /* it needs no byte before this */
	uint64_t settled; /* it will mark no byte before this */
	bool harmless;	  /* the unsettled rest may be shown at a pause */
};

static inline const unsigned char *window_at(const struct window *window, uint64_t offset)
{
	return window->bytes + (offset - window->start);
}

static inline void window_hide(struct window *window, uint64_t from, uint64_t to)
{
	memset(window->hidden + (from - window->start), 1, to - from);
}

/* A set of four-byte words that may hold a few more than were added. Nearly all text is passed over by it. */
struct sieve {
	bool slots[1 << 15];
};

static inline uint32_t sieve_word(const void *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static inline uint32_t sieve_slot(uint32_t word)
{
	return (word * 0x9e3779b1U) >> 17;
}

static inline void sieve_add(struct sieve *sieve, uint32_t word)
{
	sieve->slots[sieve_slot(word)] = true;
}

static inline bool sieve_has(const struct sieve *sieve, uint32_t word)
{
	return sieve->slots[sieve_slot(word)];
}

enum {
	SIEVE_BLOCK = 8,
	SIEVE_BLOCK_READS = SIEVE_BLOCK + 3,
};

/* Whether it has any of the words that start in a block, with the bits of FOLD set. There is no branch in it.
 */
static inline bool sieve_has_any(const struct sieve *sieve, const unsigned char *block, uint32_t fold)
{
	bool found = false;

#pragma GCC unroll 8
	for (unsigned i = 0; i < SIEVE_BLOCK; i++)
		found |= sieve_has(sieve, sieve_word(block + i) | fold);
	return found;
}

static inline bool is_alnum(unsigned char c)
{
	return ((unsigned)(c | 0x20) - 'a' < 26) | ((unsigned)c - '0' < 10);
}
