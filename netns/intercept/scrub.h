/*
 * Takes real values out of what a server sends back. Each is overwritten by as many bytes of its stand-in, so
 * no Content-Length or WebSocket frame changes.
 */
#pragma once

#include "base/vec.h"
#include "netns/intercept/buffer.h"

struct needle {
	const char *text, *cover;
	size_t len;
	size_t harmless; /* a start of the needle this long is sent without waiting for what follows */
};

struct needles VEC_OF(struct needle);

/* Adds VALUE in each of its spellings. */
void needles_add(struct arena *arena, struct needles *needles, const char *value, const char *stand_in);

/* In place, for what has no sequel. NEEDLES may be NULL. */
void scrub_whole(const struct needles *needles, struct bytes bytes);

/* Start from { .needles = ... }; with NULL, bytes pass unchanged. */
struct scrubber {
	const struct needles *needles;
	struct buffer window; /* the end of the stream, as far as it could start a needle */
	size_t sent;	      /* how much of the window has been given out */
	size_t digits;	      /* of base64, right before the window */
};

/* May overwrite BYTES. Returns those that may go on now, good until the next call. With END, none are held
 * back. */
struct bytes scrub(struct scrubber *scrubber, struct bytes bytes, bool end);
