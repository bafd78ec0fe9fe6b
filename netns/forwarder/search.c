#include "netns/forwarder/search.h"

#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "netns/forwarder/internal.h"
#include "netns/wire/dns.h"

enum {
	KEPT_MS = 1000
};

static const struct search_list *current_list(void)
{
	static struct search_list list;
	static uint64_t stale_at;

	if (now_ms() >= stale_at) {
		peer_read(CALL_SEARCH_LIST, &list, sizeof(list));
		stale_at = now_ms() + KEPT_MS;
	}
	return &list;
}

struct decision search_decide(const struct hostname *name, bool service, struct hostname *host)
{
	struct decision own = rules_decide(&(struct question){ .name = name });

	if (service && own.reason != REASON_DENY_RULE && dns_service_host(name, host)) {
		struct decision decision = rules_decide(&(struct question){ .name = host });

		if (decision.allow || decision.reason == REASON_DENY_RULE || !own.allow)
			return decision;
	}
	*host = *name;
	return own;
}

struct search search_begin(const struct hostname *name, bool service)
{
	struct hostname host;
	struct decision decision = search_decide(name, service, &host);

	return (struct search){ *name, service, decision.allow, decision.reason == REASON_DENY_RULE };
}

static bool is_short(const struct hostname *name)
{
	unsigned dots = 0;

	for (const char *at = name->text; *at; at++)
		dots += *at == '.';
	return dots < current_list()->ndots;
}

static bool expand(const struct hostname *name, size_t *tried, struct hostname *whole)
{
	const struct search_list *list = current_list();
	char text[2 * sizeof(name->text)];

	while (*tried < list->count) {
		int len = snprintf(text, sizeof(text), "%s.%s", name->text, list->domains[(*tried)++].text);

		if (hostname_parse(text, (size_t)len, whole))
			return true;
	}
	return false;
}

/*
 * With ndots dots or more the resolver tries a name as it is first. Where we may not, a wildcard would lead
 * any refused name to a server in the domain, so only a rule for the very name counts.
 */
static bool next_expansion(struct search *search, struct hostname *whole)
{
	struct hostname host;

	while (!search->denied && expand(&search->given, &search->domains_tried, whole)) {
		struct decision decision = search_decide(whole, search->service, &host);

		if (decision.allow && (search->allowed || is_short(&search->given) ||
				       (decision.rule && !strchr(decision.rule->text, '*'))))
			return true;
	}
	return false;
}

bool search_has_expansion(const struct search *search)
{
	struct search rest = *search;
	struct hostname whole;

	return next_expansion(&rest, &whole);
}

bool search_next(struct search *search, struct host_query *next)
{
	bool first = !search->begun;

	*next = (struct host_query){ { .named = true, .name = search->given } };
	search->begun = true;
	if (first && search->allowed) {
		search->deferred = is_short(&search->given) && search_has_expansion(search);
		next->scope = search->deferred ? SCOPE_LOCAL : SCOPE_EXACT;
		return true;
	}
	if (next_expansion(search, &next->host.name))
		return true;
	bool last = search->deferred;

	next->host.name = search->given;
	search->deferred = false;
	return last;
}

bool search_leads_to(const struct endpoint *host, const struct endpoint *target)
{
	struct hostname whole;

	if (!host->named || !target->named || !text_after(target->name.text, host->name.text))
		return false;
	struct decision own = rules_decide(&(struct question){ .name = &host->name, .port = target->port });
	struct search search = search_begin(&host->name, false);

	if (own.reason == REASON_DENY_RULE || own.restricted || own.intercept)
		return false;
	while (next_expansion(&search, &whole))
		if (hostname_equal(&whole, &target->name))
			return true;
	return false;
}

bool search_find_refused(const struct endpoint *host, bool by_rule, struct hostname *whole)
{
	for (size_t tried = 0; !strchr(host->name.text, '.') && expand(&host->name, &tried, whole);) {
		struct decision decision =
			rules_decide(&(struct question){ .name = whole, .port = host->port });

		if (!decision.allow && (!by_rule || decision.reason == REASON_DENY_RULE))
			return true;
	}
	return false;
}
