/* Answers a query for a host's name. The host's resolver is asked only about names that are allowed. */
#pragma once

#include "netns/forwarder/lookup.h"
#include "netns/wire/dns.h"
#include "spec/net/rule_set.h"

struct inquiry {
	/* The caller's to set. `done` is called once, perhaps at once, and may free the inquiry. */
	struct dns_query query;
	void (*done)(struct inquiry *inquiry, const struct dns_answer *answer);

	struct decision decision; /* on the query's own name; its rule does not last */
	struct hostname name;	  /* that, or an expansion of it */
	size_t domains_tried;
	struct lookup_waiter waiter;
	struct timer patience;
	struct watch fetch;
};

void inquiry_start(struct inquiry *inquiry);
