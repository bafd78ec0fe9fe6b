#include "base/units.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/vec.h"

#define DIGITS "0123456789"
#define QUANTITY_MAX 4e18

bool parse_uint(const char *text, uint64_t max, uint64_t *value)
{
	if (!*text || text[strspn(text, DIGITS)])
		return false;
	errno = 0;
	*value = strtoull(text, NULL, 10);
	return errno == 0 && *value <= max;
}

/* Reads digits with an optional fraction and the spaces after them; strtod alone would take "inf" and hex. */
static bool take_number(const char **text, double *number)
{
	const char *end = *text + strspn(*text, DIGITS);
	char *stop;

	if (*end == '.')
		end += 1 + strspn(end + 1, DIGITS);
	*number = strtod(*text, &stop);
	if (stop == *text || stop != end)
		return false;
	*text = end + strspn(end, " ");
	return true;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const char prefixes[] = "kmgtp";
	double number;

	if (!take_number(&text, &number))
		return false;
	const char *prefix = *text ? strchr(prefixes, tolower((unsigned char)*text)) : NULL;

	if (prefix) {
		number *= (double)(1ULL << (10 * (prefix - prefixes + 1)));
		text += tolower((unsigned char)text[1]) == 'i' ? 2 : 1;
	}
	if ((*text && strcasecmp(text, "b") != 0) || number > QUANTITY_MAX)
		return false;
	*bytes = (uint64_t)number;
	return true;
}

static double take_time_unit(const char **text)
{
	static const struct {
		const char *name;
		double milliseconds;
	} units[] = { { "ms", 1 }, { "s", 1e3 }, { "m", 6e4 }, { "h", 36e5 }, { "d", 864e5 } };

	array_each(unit, units) {
		if (strncasecmp(*text, unit->name, strlen(unit->name)) == 0) {
			*text += strlen(unit->name);
			return unit->milliseconds;
		}
	}
	return 0;
}

bool parse_duration(const char *text, uint64_t *milliseconds)
{
	double total = 0, number;
	bool first = true;

	do {
		if (!take_number(&text, &number))
			return false;
		double unit = first && !*text ? 1e3 : take_time_unit(&text);

		if (unit <= 0)
			return false;
		total += number * unit;
		first = false;
	} while (*text);
	if (total > QUANTITY_MAX)
		return false;
	*milliseconds = total > 0 && total < 1 ? 1 : (uint64_t)total;
	return true;
}

static int realtime_signal(const char *name)
{
	bool from_min = strncasecmp(name, "RTMIN", 5) == 0;
	uint64_t offset = 0;

	if (!from_min && strncasecmp(name, "RTMAX", 5) != 0)
		return -1;
	if (name[5] && (name[5] != (from_min ? '+' : '-') ||
			!parse_uint(name + 6, (uint64_t)(SIGRTMAX - SIGRTMIN), &offset)))
		return -1;
	return from_min ? SIGRTMIN + (int)offset : SIGRTMAX - (int)offset;
}

bool parse_signal(const char *text, int *signal)
{
	const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
	uint64_t number;

	*signal = parse_uint(text, NSIG - 1, &number) ? (int)number : realtime_signal(name);
	for (int i = 1; *signal < 0 && i < NSIG; i++)
		if (sigabbrev_np(i) && strcasecmp(name, sigabbrev_np(i)) == 0)
			*signal = i;
	return *signal >= 0;
}

uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}
