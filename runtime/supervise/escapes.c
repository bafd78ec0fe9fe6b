#include "runtime/supervise/escapes.h"

#include <string.h>

enum {
	ESC = 033,
	CAN = 030,
	SUB = 032,
	CHARACTER_MAX = 4,
};

static unsigned after_escape(unsigned char byte)
{
	if (byte < ' ')
		return IN_ESCAPE;
	if (byte == '[' || byte == ']')
		return byte == '[' ? IN_CONTROL : IN_COMMAND;
	return strchr("PX^_k", byte) ? IN_STRING : byte < '0' ? IN_INTERMEDIATE : IN_TEXT;
}

static unsigned next_place(unsigned place, unsigned char byte)
{
	if (byte == CAN || byte == SUB)
		return IN_TEXT;
	if (place == IN_STRING_ESCAPE)
		return byte == '\\' ? IN_TEXT : IN_STRING;
	if (byte == ESC)
		return place == IN_STRING ? IN_STRING_ESCAPE : IN_ESCAPE;
	if (place == IN_ESCAPE)
		return after_escape(byte);
	bool ends = place == IN_COMMAND
			    ? byte == '\a'
			    : place != IN_STRING && byte >= (place == IN_CONTROL ? '@' : '0') && byte <= '~';

	return ends ? IN_TEXT : place;
}

static unsigned next_owed(unsigned owed, unsigned char byte)
{
	if ((byte & 0xc0) == 0x80)
		return owed ? owed - 1 : 0;
	return byte >= 0xf0 ? 3 : byte >= 0xe0 ? 2 : byte >= 0xc0;
}

void escapes_feed(struct escapes *escapes, const char *bytes, size_t len)
{
	for (const char *at = bytes, *end = bytes + len, *stop = bytes; at < end; at++) {
		/* Of plain text only the last character matters. */
		if (escapes->place == IN_TEXT && at >= stop) {
			stop = memchr(at, ESC, (size_t)(end - at)) ?: end;
			at = stop - at > CHARACTER_MAX ? stop - CHARACTER_MAX : at;
		}
		escapes->owed = next_owed(escapes->owed, (unsigned char)*at);
		escapes->place = next_place(escapes->place, (unsigned char)*at);
	}
}
