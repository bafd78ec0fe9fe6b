/* Numbers, sizes, durations and signals as users type them. Each parser takes the whole text or returns
 * false. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

enum {
	NS_PER_MS = 1000000,
	NS_PER_SECOND = 1000000000,
};

/* Decimal digits only, at most MAX. */
bool parse_uint(const char *text, uint64_t max, uint64_t *value);
/* 512, 10k, 1.5g, 4GiB: powers of 1024, in either case. */
bool parse_size(const char *text, uint64_t *bytes);
/* 90 (seconds), 500ms, 1.5s, 30m, 2h, 1d, or a sum such as 1h30m. */
bool parse_duration(const char *text, uint64_t *milliseconds);
/* 15, TERM, sigterm or RTMIN+3. */
bool parse_signal(const char *text, int *signal);

/* The monotonic clock. */
uint64_t now_ms(void);

/* As strcmp. */
static inline int time_order(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? (a.tv_sec > b.tv_sec) - (a.tv_sec < b.tv_sec)
				    : (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}
