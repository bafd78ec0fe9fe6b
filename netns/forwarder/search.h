/*
 * Which names a name may stand for. The host's search domains are applied here and nowhere else, so each
 * expansion meets the rules before it is resolved, and none that a client made up is refused, asked about or
 * learnt.
 */
#pragma once

#include "netns/wire/protocol.h"
#include "spec/net/rule_set.h"

/* A walk over the allowed ones, in the order of the host's resolver. */
struct search {
	struct hostname given;
	bool service;
	bool allowed, denied; /* `given` itself */
	bool begun, deferred; /* `given` has its turn at the resolver last */
	size_t domains_tried;
};

/* With SERVICE, a name such as _mongodb._tcp.HOST is judged as HOST. */
struct decision search_decide(const struct hostname *name, bool service, struct hostname *host);

struct search search_begin(const struct hostname *name, bool service);
bool search_next(struct search *search, struct host_query *next);
/* Whether an allowed expansion is still to come. */
bool search_has_expansion(const struct search *search);

/* Whether HOST is short for TARGET, and no rule of its own says more. */
bool search_leads_to(const struct endpoint *host, const struct endpoint *target);
/* For a name of one label: its first expansion that is refused; with BY_RULE, that a deny rule covers. */
bool search_find_refused(const struct endpoint *host, bool by_rule, struct hostname *whole);
