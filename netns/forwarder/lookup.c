#include "netns/forwarder/lookup.h"

#include <search.h>
#include <string.h>

#include "base/cleanup.h"

enum {
	/* An address needs no resolver, so it has room that stalled names cannot take. */
	ADDRESS_LOOKUPS_MAX = LOOKUPS_MAX + 16
};

struct lookup {
	struct resolution resolution; /* first, and its query first: that is the tree's key */
	bool answered;
	LIST_HEAD(, lookup_waiter) waiters;
	TAILQ_ENTRY(lookup) link;
	struct timer expiry;
};

static TAILQ_HEAD(, lookup) unsent = TAILQ_HEAD_INITIALIZER(unsent);
static void *tree;
static size_t in_flight;
static int broker = -1;

void lookup_init(int channel)
{
	broker = channel;
}

static int compare(const void *left, const void *right)
{
	const struct host_query *first = left, *second = right;
	const struct endpoint *a = &first->host, *b = &second->host;

	if (first->scope != second->scope)
		return (int)first->scope - (int)second->scope;
	if (a->named != b->named)
		return a->named - b->named;
	return a->named ? strcmp(a->name.text, b->name.text)
			: memcmp(&a->address, &b->address, sizeof(a->address));
}

static struct lookup *find(const struct host_query *query)
{
	struct lookup **found = tfind(query, &tree, compare);

	return found ? *found : NULL;
}

static void discard(struct lookup *lookup)
{
	timer_stop(&lookup->expiry);
	tdelete(lookup, &tree, compare);
	free(lookup);
}

static void on_expiry(struct timer *timer)
{
	discard(container_of(timer, struct lookup, expiry));
}

/* If the channel is full, an answer is on its way, and this runs again then. */
static void send_requests(void)
{
	for (struct lookup *first; (first = TAILQ_FIRST(&unsent));) {
		const struct host_query *query = &first->resolution.asked;
		bool wanted = !LIST_EMPTY(&first->waiters);

		if (wanted && (in_flight >= (query->host.named ? LOOKUPS_MAX : ADDRESS_LOOKUPS_MAX) ||
			       msg_send(broker, EVENT_RESOLVE, query, sizeof(*query)) < 0))
			return;
		TAILQ_REMOVE(&unsent, first, link);
		in_flight += wanted;
		if (!wanted)
			discard(first);
	}
}

static struct lookup *create(const struct host_query *query)
{
	auto_free struct lookup *lookup = calloc(1, sizeof(*lookup));

	if (!lookup)
		return NULL;
	lookup->resolution.asked = *query;
	if (!tsearch(lookup, &tree, compare))
		return NULL;
	if (query->host.named)
		TAILQ_INSERT_TAIL(&unsent, lookup, link);
	else
		TAILQ_INSERT_HEAD(&unsent, lookup, link);
	return ptr_take(lookup);
}

const struct resolution *lookup_start(struct lookup_waiter *waiter, const struct host_query *query)
{
	static const struct resolution exhausted = { .failure = "out of memory" };
	struct lookup *lookup = find(query);

	if (!lookup)
		lookup = create(query);
	if (!lookup || lookup->answered)
		return lookup ? &lookup->resolution : &exhausted;
	waiter->waiting = true;
	LIST_INSERT_HEAD(&lookup->waiters, waiter, link);
	send_requests();
	return NULL;
}

void lookup_stop(struct lookup_waiter *waiter)
{
	if (waiter->waiting)
		LIST_REMOVE(waiter, link);
	waiter->waiting = false;
}

void lookup_forget(const struct endpoint *host)
{
	struct lookup *lookup = find(&(struct host_query){ *host });

	if (lookup && lookup->answered)
		discard(lookup);
}

int lookup_fetch(const struct record_query *query, int stream)
{
	return msg_send_fds(broker, EVENT_FETCH, query, sizeof(*query), &stream, 1);
}

void lookup_complete(const struct resolution *resolution)
{
	struct lookup *lookup = find(&resolution->asked);

	in_flight--;
	if (lookup) {
		for (struct lookup_waiter *waiter; (waiter = LIST_FIRST(&lookup->waiters));) {
			lookup_stop(waiter);
			waiter->done(waiter, resolution);
		}
		lookup->resolution = *resolution;
		lookup->answered = true;
		timer_start(&lookup->expiry, DELAY_SECOND, on_expiry);
		if (!resolution->count)
			discard(lookup);
	}
	send_requests();
}
