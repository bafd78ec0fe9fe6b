/* Connects to the first of several addresses to answer. The next is tried on a failure, or after BRIEF_MS. */
#pragma once

#include "netns/forwarder/loop.h"
#include "netns/wire/protocol.h"

struct dial {
	/* The caller's to set. */
	struct host_address candidates[RESOLVED_MAX];
	size_t count;
	uint16_t port;
	bool inward; /* from the sandbox's namespace */
	/* WINNER is the index of a candidate, whose watch the callee moves away; or a negative errno. */
	void (*done)(struct dial *dial, int winner, uint32_t events);

	struct dial_try {
		struct watch watch;
		struct dial *dial;
	} tries[RESOLVED_MAX];
	size_t started, pending;
	int error;
	struct timer timer;
};

/* A negative errno if every address failed at once; `done` is then not called. */
int dial_start(struct dial *dial);
/* Closes every socket that it still has. */
void dial_stop(struct dial *dial);
