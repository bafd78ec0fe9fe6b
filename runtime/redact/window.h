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

static inline bool is_alnum(unsigned char c)
{
	return ((unsigned)(c | 0x20) - 'a' < 26) | ((unsigned)c - '0' < 10);
}
