#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

bool text_ends_with(const char *text, const char *suffix)
{
	size_t len = strlen(text), suffix_len = strlen(suffix);

	return len >= suffix_len && streq(text + len - suffix_len, suffix);
}

char *text_trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static char *change_case(char *text, int (*change)(int))
{
	for (char *at = text; *at; at++)
		*at = (char)change((unsigned char)*at);
	return text;
}

char *text_lower(char *text)
{
	return change_case(text, tolower);
}

char *text_upper(char *text)
{
	return change_case(text, toupper);
}

/* mbrtowc would need a UTF-8 locale, which our confined processes cannot load. */
static size_t decode(const unsigned char *bytes, size_t len, unsigned *point)
{
	static const unsigned least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t size = bytes[0] < 0x80	? 1
		      : bytes[0] < 0xc0 ? 0
		      : bytes[0] < 0xe0 ? 2
		      : bytes[0] < 0xf0 ? 3
					: 4;

	if (size == 0 || size > len || bytes[0] > 0xf4)
		return 0;
	*point = size == 1 ? bytes[0] : bytes[0] & (0x7fu >> size);
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (bytes[i] & 0x3fu);
	}
	return *point >= least[size] && *point <= 0x10ffff && (*point < 0xd800 || *point > 0xdfff) ? size : 0;
}

size_t text_utf8_len(const char *text, size_t len)
{
	unsigned point;

	return len ? decode((const unsigned char *)text, len, &point) : 0;
}

static bool is_control(unsigned point)
{
	return point < 0x20 || (point >= 0x7f && point < 0xa0) || (point >= 0x2028 && point <= 0x202e) ||
	       (point >= 0x2066 && point <= 0x2069);
}

size_t text_escape(char *out, size_t size, const char *text, size_t len)
{
	size_t used = 0;

	for (size_t at = 0; at < len;) {
		unsigned point = 0;
		size_t step = decode((const unsigned char *)text + at, len - at, &point);
		bool plain = step && !is_control(point);

		if (used + (plain ? step : 4) >= size)
			break;
		if (plain) {
			memcpy(out + used, text + at, step);
			used += step;
			at += step;
		} else {
			used += (size_t)snprintf(out + used, 5, "\\x%02x", (unsigned char)text[at++]);
		}
	}
	out[used] = '\0';
	return used;
}

enum {
	COMPARED_MAX = 64
};

static size_t edit_distance(const char *a, const char *b)
{
	size_t a_len = strnlen(a, COMPARED_MAX), b_len = strnlen(b, COMPARED_MAX), row[COMPARED_MAX + 1];

	for (size_t j = 0; j <= b_len; j++)
		row[j] = j;
	for (size_t i = 0; i < a_len; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < b_len; j++) {
			size_t change =
				diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));

			diagonal = row[j + 1];
			row[j + 1] = MIN(change, MIN(row[j], diagonal) + 1);
		}
	}
	return row[b_len];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
	size_t distance = edit_distance(nearest->typed, candidate);

	if (!nearest->best || distance < nearest->distance) {
		nearest->best = candidate;
		nearest->distance = distance;
	}
}
