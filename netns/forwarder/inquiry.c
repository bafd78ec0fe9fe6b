#include "netns/forwarder/inquiry.h"

#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "spec/net/synthetic_range.h"

enum {
	TTL_SECONDS = 5,
	FETCHES_MAX = 128,
};

static size_t fetch_count;

static void try_next_name(struct inquiry *inquiry);

static void answer_with(struct inquiry *inquiry, enum dns_code code)
{
	inquiry->done(inquiry, &(struct dns_answer){ .code = code });
}

/* A host is logged when it gets its address, which is once. */
static bool assign(const struct inquiry *inquiry, struct address *address)
{
	struct hostname host;
	struct decision decision =
		search_decide(&inquiry->next.host.name, dns_is_fetched(inquiry->query.type), &host);
	int assigned = synthetic_assign(&host, address);

	if (assigned < 0)
		report_limit("every synthetic address is taken; the limit is %d names, or the range's size",
			     SYNTHETIC_MAX);
	if (assigned > 0 && decision.allow)
		report_decision(AUDIT_DNS, &decision, &(struct question){ .name = &host });
	return assigned >= 0;
}

static void give_address(struct inquiry *inquiry)
{
	struct address address;

	if (inquiry->query.type != DNS_TYPE_A)
		answer_with(inquiry, DNS_OK);
	else if (!assign(inquiry, &address))
		answer_with(inquiry, DNS_SERVFAIL);
	else
		inquiry->done(inquiry, &(struct dns_answer){ .address = &address, .ttl = TTL_SECONDS });
}

/* The name has left the machine, so the log must have it. */
static void log_failure(const struct resolution *resolution)
{
	struct question question = question_about(&resolution->asked.host);
	struct decision decision = rules_decide(&question);

	audit_decision(&(struct audit_decision){
		AUDIT_DNS, resolution->asked.host.name.text, decision_describe(&decision, &question).reason,
		.allow = decision.allow, .more = { { "error", resolution->failure } } });
}

static void on_resolved(struct lookup_waiter *waiter, const struct resolution *resolution)
{
	struct inquiry *inquiry = container_of(waiter, struct inquiry, waiter);

	timer_stop(&inquiry->patience);
	if (resolution->count) {
		give_address(inquiry);
		return;
	}
	if (resolution->asked.scope != SCOPE_LOCAL)
		log_failure(resolution);
	inquiry->exists |= resolution->absence == ABSENT_RECORD;
	if (resolution->absence != ABSENT_ANSWER) {
		try_next_name(inquiry);
		return;
	}
	report_failure(&resolution->asked.host, resolution->failure);
	answer_with(inquiry, DNS_SERVFAIL);
}

/* The host may have more servers to try, and more time, than the client. Its connection can wait for those.
 */
static void on_impatience(struct timer *timer)
{
	struct inquiry *inquiry = container_of(timer, struct inquiry, patience);

	lookup_stop(&inquiry->waiter);
	if (strchr(inquiry->query.name.text, '.'))
		inquiry->next.host.name = inquiry->query.name;
	give_address(inquiry);
}

static void resolve(struct inquiry *inquiry)
{
	/* A client that asks again would see a host's new address, were it outside. */
	if (inquiry->query.type == DNS_TYPE_A)
		lookup_forget(&inquiry->next.host);
	if (inquiry->search.allowed)
		timer_start(&inquiry->patience, DELAY_PATIENCE, on_impatience);
	inquiry->waiter.done = on_resolved;
	const struct resolution *known = lookup_start(&inquiry->waiter, &inquiry->next);

	if (known)
		on_resolved(&inquiry->waiter, known);
}

static void on_fetched(struct watch *watch, uint32_t events)
{
	static uint8_t bytes[1 + DNS_MESSAGE_MAX];
	struct inquiry *inquiry = container_of(watch, struct inquiry, fetch);
	ssize_t got = recv(watch->fd, bytes, sizeof(bytes), 0);

	(void)events;
	loop_close(watch);
	fetch_count--;
	if (got <= 0 || bytes[0] == ABSENT_ANSWER)
		answer_with(inquiry, DNS_SERVFAIL);
	else if (bytes[0] == ABSENT_NAME)
		try_next_name(inquiry);
	else
		inquiry->done(inquiry,
			      &(struct dns_answer){ .fetched = reader_of(bytes + 1, (size_t)got - 1) });
}

static int fetch(struct inquiry *inquiry)
{
	struct address unused;
	int pair[2];

	if (fetch_count >= FETCHES_MAX) {
		report_limit("the limit is %d queries for SRV, TXT, MX and CNAME records at once",
			     FETCHES_MAX);
		return -EBUSY;
	}
	if (!assign(inquiry, &unused) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) < 0)
		return -ENOSPC;
	auto_fd int ours = pair[0], theirs = pair[1];

	TRY(lookup_fetch(&(struct record_query){ inquiry->next.host.name, inquiry->query.type }, theirs));
	TRY(loop_add(&inquiry->fetch, fd_take(&ours), EPOLLRDHUP, on_fetched));
	fetch_count++;
	return 0;
}

static void report_absence(const struct hostname *name)
{
	struct endpoint host = { .named = true, .name = *name };
	char why[2 * sizeof(name->text)] = "no such name";
	struct hostname whole;

	if (search_find_refused(&host, false, &whole))
		snprintf(why, sizeof(why), "no such name; it may be short for %s, which is not allowed",
			 whole.text);
	report_failure(&host, why);
}

/* A name that the user will be asked about gets its address, so that the connection can wait for the answer.
 */
static void give_up(struct inquiry *inquiry)
{
	bool fetched = inquiry->search.service;
	struct question question = { .name = &inquiry->next.host.name };
	struct decision decision = search_decide(&inquiry->query.name, fetched, &inquiry->next.host.name);

	if (!fetched && !inquiry->search.allowed && (decision.allow || ask_applies(&question))) {
		give_address(inquiry);
		return;
	}
	if (!decision.allow)
		report_decision(AUDIT_DNS, &decision, &question);
	else if (!fetched && !inquiry->exists)
		report_absence(&inquiry->query.name);
	answer_with(inquiry, inquiry->exists ? DNS_OK : DNS_NXDOMAIN);
}

static void try_next_name(struct inquiry *inquiry)
{
	bool fetched = inquiry->search.service, more;

	while ((more = search_next(&inquiry->search, &inquiry->next)) && fetched &&
	       inquiry->next.scope == SCOPE_LOCAL)
		;
	if (!more)
		give_up(inquiry);
	else if (!fetched)
		resolve(inquiry);
	else if (fetch(inquiry) < 0)
		answer_with(inquiry, DNS_SERVFAIL);
}

void inquiry_start(struct inquiry *inquiry)
{
	const struct hostname *name = &inquiry->query.name;

	inquiry->next.host.name = *name;
	inquiry->search = search_begin(name, dns_is_fetched(inquiry->query.type));
	if (inquiry->search.allowed && !inquiry->search.service && outbound_leaves_to_proxy(name))
		give_address(inquiry);
	else
		try_next_name(inquiry);
}
