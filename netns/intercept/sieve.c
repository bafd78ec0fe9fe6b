#include "netns/intercept/sieve.h"

#include <stddef.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

void sieve_add(struct sieve *sieve, unsigned index, const char mark[MARK_LEN])
{
	for (int at = 0; at < MARK_LEN; at++) {
		sieve->low[at][(uint8_t)mark[at] & 15] |= 1u << index;
		sieve->high[at][(uint8_t)mark[at] >> 4] |= 1u << index;
	}
}

static unsigned test_byte(const struct sieve *sieve, int which, char byte)
{
	return sieve->low[which][(uint8_t)byte & 15] & sieve->high[which][(uint8_t)byte >> 4];
}

unsigned sieve_test(const struct sieve *sieve, const char *at)
{
	return test_byte(sieve, 0, at[0]) & test_byte(sieve, 1, at[1]) & test_byte(sieve, 2, at[2]);
}

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2")))

AVX2 static __m256i look_up(const uint8_t table[16], __m256i indexes)
{
	return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
				   indexes & _mm256_set1_epi8(15));
}

AVX2 static __m256i test_bytes(const struct sieve *sieve, int which, const char *at)
{
	__m256i bytes = _mm256_loadu_si256((const void *)(at + which));

	return look_up(sieve->low[which], bytes) & look_up(sieve->high[which], _mm256_srli_epi16(bytes, 4));
}

/* Stops at a mark, or near the end. */
AVX2 static const char *skip_ahead(const struct sieve *sieve, const char *at, const char *end)
{
	for (; end - at >= (ptrdiff_t)sizeof(__m256i) + MARK_LEN; at += sizeof(__m256i)) {
		__m256i marks =
			test_bytes(sieve, 0, at) & test_bytes(sieve, 1, at) & test_bytes(sieve, 2, at);
		unsigned found =
			~(unsigned)_mm256_movemask_epi8(_mm256_cmpeq_epi8(marks, _mm256_setzero_si256()));

		if (found)
			return at + __builtin_ctz(found);
	}
	return at;
}
#endif

const char *sieve_find(const struct sieve *sieve, const char *at, const char *end)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		at = skip_ahead(sieve, at, end);
#endif
	for (; end - at >= MARK_LEN; at++)
		if (sieve_test(sieve, at))
			return at;
	return NULL;
}
