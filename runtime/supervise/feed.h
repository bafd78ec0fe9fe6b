/* Carries the user's input to the command from the supervisor's loop, and never waits for the command. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

struct feed {
	int from;	  /* borrowed; -1 when there is nothing to read */
	int to;		  /* owned and non-blocking; closed after the last byte */
	bool ends_by_key; /* `to` is a terminal, which learns of the end from its EOF character */
	size_t done, len;
	char bytes[4096];
};

/* What to wait for; the descriptor is negative if nothing. */
struct pollfd feed_interest(const struct feed *feed);

/* Call when that is ready. Returns how many new bytes now stand at the start of `bytes`. */
size_t feed_step(struct feed *feed);
