/* Answers a query for a host's name. The host's resolver is asked only about names that are allowed. */
#pragma once

#include "netns/forwarder/lookup.h"
#include "netns/forwarder/search.h"
#include "netns/wire/dns.h"

struct inquiry {
	/* The caller's to set. `done` is called once, perhaps at once, and may free the inquiry. */
	struct dns_query query;
	void (*done)(struct inquiry *inquiry, const struct dns_answer *answer);

	struct search search;
	struct host_query next; /* the query's name, or an expansion of it */
	bool exists;		/* one of those does, with no address */
	struct lookup_waiter waiter;
	struct timer patience;
	struct watch fetch;
};

void inquiry_start(struct inquiry *inquiry);
