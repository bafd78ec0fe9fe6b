/* The two scanners: one finds known values in all their spellings, the other known shapes. */
#pragma once

#include <string.h>

#include "base/vec.h"
#include "spec/secrets/shapes.h"

enum {
	WINDOW_BEHIND = 64,  /* a scanner may look this far behind its `keep` */
	WINDOW_SIZE = 40960, /* `keep` is never more than 8 KiB from the end, so there is room */
	SIEVE_BLOCK = 8,
	SIEVE_BLOCK_READS = SIEVE_BLOCK + 3,
};

/* The part of a stream that the redactor still has. Offsets count from the stream's start. */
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

struct values *values_new(struct arena *arena, const struct strlist *secrets);
struct shapes *shapes_new(struct arena *arena);

/* Each marks what it finds between where it stopped and the window's end. */
struct progress values_scan(struct values *values, struct window *window);
struct progress shapes_scan(struct shapes *shapes, struct window *window);

/* A set of four-byte words that may hold a few more than were added. Nearly all text is passed over by it. */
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
