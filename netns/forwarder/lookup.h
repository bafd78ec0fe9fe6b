/*
 * Asks the broker for a host's addresses. getaddrinfo tells no TTL, so an answer is kept for a second at
 * most: enough for a burst of connections to share it.
 */
#pragma once

#include "netns/forwarder/loop.h"
#include "netns/wire/protocol.h"

enum {
	LOOKUPS_MAX = 128 /* names that are being resolved at once; more wait their turn */
};

struct lookup_waiter {
	void (*done)(struct lookup_waiter *waiter, const struct resolution *resolution);
	LIST_ENTRY(lookup_waiter) link;
	bool waiting;
};

void lookup_init(int channel);

/* Returns an answer that is at hand, good until the next call here; or NULL, and `done` is called later. */
const struct resolution *lookup_start(struct lookup_waiter *waiter, const struct host_query *query);
void lookup_stop(struct lookup_waiter *waiter);

/* Drops a kept answer, so that the next connection follows a host that has moved. */
void lookup_forget(const struct endpoint *host);

/* Sends an EVENT_FETCH. STREAM stays the caller's. */
int lookup_fetch(const struct record_query *query, int stream);

/* For an EVENT_RESOLVED. */
void lookup_complete(const struct resolution *resolution);
