/* Follows a terminal's output far enough to tell where bytes of ours would tear nothing. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The zero value is the start. */
struct escapes {
	enum {
		IN_TEXT,
		IN_ESCAPE,
		IN_INTERMEDIATE, /* as in ESC ( B */
		IN_CONTROL,	 /* after ESC [ */
		IN_COMMAND,	 /* after ESC ], until a bell or the next sequence */
		IN_STRING,	 /* until ESC \ alone, since tmux's holds other sequences */
		IN_STRING_ESCAPE,
	} place;
	unsigned owed; /* bytes of a UTF-8 character */
};

void escapes_feed(struct escapes *escapes, const char *bytes, size_t len);

static inline bool escapes_between(const struct escapes *escapes)
{
	return escapes->place == IN_TEXT && !escapes->owed;
}
