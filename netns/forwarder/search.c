/*
 * Which name a query is for. The host's search domains are applied here, and the sandbox's resolv.conf has
 * none, so that no expansion that a client made up is ever refused, asked about or learnt.
 */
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

/*
 * With ndots dots or more the resolver tries a name as it is first, which we may not. A wildcard would then
 * lead any refused name to a server in the domain, so only a rule for the very name counts.
 */
static bool is_expansion(const struct hostname *name, const struct hostname *whole, unsigned ndots,
			 bool service)
{
	struct hostname host;
	struct decision decision = search_decide(whole, service, &host);
	unsigned dots = 0;

	for (const char *at = name->text; *at; at++)
		dots += *at == '.';
	return decision.allow && (dots < ndots || (decision.rule && !strchr(decision.rule->text, '*')));
}

bool search_next(const struct hostname *name, bool service, size_t *tried, struct hostname *whole)
{
	const struct search_list *list = current_list();
	char text[2 * sizeof(name->text)];

	while (*tried < list->count) {
		int len = snprintf(text, sizeof(text), "%s.%s", name->text, list->domains[(*tried)++].text);

		if (hostname_parse(text, (size_t)len, whole) &&
		    is_expansion(name, whole, list->ndots, service))
			return true;
	}
	return false;
}

bool search_leads_to(const struct endpoint *host, const struct endpoint *target)
{
	struct hostname whole;
	size_t tried = 0;

	if (!host->named || !target->named || !text_after(target->name.text, host->name.text))
		return false;
	enum reason reason = rules_decide(&(struct question){ .name = &host->name }).reason;

	while ((reason == REASON_NO_RULE || reason == REASON_CEILING) &&
	       search_next(&host->name, false, &tried, &whole))
		if (hostname_equal(&whole, &target->name))
			return true;
	return false;
}
