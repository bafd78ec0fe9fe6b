/* From v1's weights to v2's. Loading libm for these two functions would slow every start. */
#include "runtime/cgroup/internal.h"

#define LN_10 2.302585092994046

enum {
	TERMS = 52
};

/* Squaring a number doubles its logarithm, which shifts the next binary digit into view. */
static double binary_log(uint64_t number)
{
	int whole = 63 - __builtin_clzll(number);
	double rest = (double)number / (double)(1ULL << whole), log = whole, digit = 1;

	for (int i = 0; i < TERMS; i++) {
		digit /= 2;
		rest *= rest;
		if (rest >= 2) {
			rest /= 2;
			log += digit;
		}
	}
	return log;
}

static double power_of_ten(double exponent)
{
	double sum = 1, term = 1;

	for (int i = 1; i < TERMS; i++) {
		term *= exponent * LN_10 / i;
		sum += term;
	}
	return sum;
}

/* A parabola on logarithmic scales, on which the least, the default and the greatest values correspond. */
uint64_t cpu_weight_v2(uint64_t shares)
{
	double log = binary_log(shares < 2 ? 2 : shares > 262144 ? 262144 : shares);

	/* Rounded up, short of the error that would turn an exact 100 into 101. */
	return (uint64_t)(power_of_ten((log * log + 125 * log - 126) / 612) - 1e-9) + 1;
}

uint64_t io_weight_v2(uint64_t weight)
{
	return 1 + ((weight < 10 ? 10 : weight > 1000 ? 1000 : weight) - 10) * 9999 / 990;
}
