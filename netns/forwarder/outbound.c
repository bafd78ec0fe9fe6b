/*
 * Finds a connection its server: decides on the target, resolves it, checks each address, and dials those
 * that pass. With an upstream proxy it dials that in their place, and asks for the target by name,
 * unless it is one that takes only addresses.
 */
#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "spec/net/synthetic_range.h"

static const struct proxies *proxies;

void outbound_init(const struct proxies *settings)
{
	proxies = settings;
}

struct question outbound_question(const struct connection *connection)
{
	struct question question = question_about(&connection->target);

	if (connection->resolved) {
		question.address = &connection->peer.address;
		question.own = connection->peer.own;
	}
	return question;
}

static const struct upstream *proxy_for(const struct endpoint *target)
{
	const struct upstream *proxy = target->port == 80 ? &proxies->http : &proxies->other;

	if (!proxy->port || rules_is_localhost(target) ||
	    (!target->named && address_classify(&target->address) == ADDRESS_LOOPBACK))
		return NULL;
	return upstream_bypassed(proxies->exempt, endpoint_format_host(target).text, target->port) ? NULL
												   : proxy;
}

static bool takes_names(const struct upstream *proxy)
{
	return proxy && proxy->kind != UPSTREAM_SOCKS5;
}

bool outbound_leaves_to_proxy(const struct hostname *name)
{
	struct endpoint host = { .named = true, .name = *name };

	return proxy_for(&host) && (takes_names(&proxies->http) || takes_names(&proxies->other));
}

static void add_literal(struct host_address *items, size_t *count, const char *text)
{
	*count += address_parse(text, strlen(text), &items[*count].address);
}

/* A published port's server is whatever listens on it inside. */
static enum connection_state aim_inward(struct connection *connection)
{
	static const char *const addresses[] = { "127.0.0.1", "::1", SANDBOX_ADDRESS };
	struct dial *dial = &connection->outbound->dial;

	array_each(text, addresses)
		add_literal(dial->candidates, &dial->count, *text);
	connection->logged = dial->inward = true;
	return STATE_DIALLING;
}

/* A proxy may have our search domains, and would then complete a short name out of our sight. */
static enum connection_state leave_to_proxy(struct connection *connection)
{
	struct hostname whole;

	if (!search_find_refused(&connection->target, true, &whole))
		return STATE_RESOLVING_UPSTREAM;
	connection->target.name = whole;
	struct question question = question_about(&connection->target);
	struct decision decision = rules_decide(&question);

	return outcome_refusal(connection, &decision, &question);
}

enum connection_state outbound_decide(struct connection *connection)
{
	const struct endpoint *target = &connection->target;
	struct question question = question_about(target);

	connection->outbound->dial.port = target->port;
	if (connection->entrance == ENTRANCE_PUBLISHED)
		return aim_inward(connection);
	struct decision decision = rules_decide(&question);

	if (!decision.allow)
		return ask_applies(&question) ? STATE_ASKING
					      : outcome_refusal(connection, &decision, &question);
	connection->outbound->proxy = proxy_for(target);
	return takes_names(connection->outbound->proxy) && target->named ? leave_to_proxy(connection)
									 : STATE_RESOLVING;
}

static void log_start(struct connection *connection)
{
	struct question question = question_about(&connection->target);
	struct decision decision = rules_decide(&question);

	report_decision(AUDIT_CONNECT, &decision, &question);
	connection->logged = true;
}

/* A proxy is given one address. We cannot know which families it has, and IPv4 is the likelier. */
static enum connection_state choose_for_proxy(struct connection *connection)
{
	const struct dial *dial = &connection->outbound->dial;
	size_t at = 0;

	while (at < dial->count && !address_is_v4(&dial->candidates[at].address))
		at++;
	connection->resolved = true;
	connection->peer = dial->candidates[at < dial->count ? at : 0];
	return STATE_RESOLVING_UPSTREAM;
}

/* Keeps the addresses that pass the address check. If none does, it refuses for the first. */
static enum connection_state check_addresses(struct connection *connection,
					     const struct resolution *resolution)
{
	struct question question = question_about(&connection->target);
	struct dial *dial = &connection->outbound->dial;
	struct decision decision = { 0 };

	for (size_t at = resolution->count; at--;) {
		question.address = &resolution->items[at].address;
		question.own = resolution->items[at].own;
		decision = rules_decide(&question);
		if (!decision.allow)
			continue;
		memmove(dial->candidates + 1, dial->candidates, dial->count++ * sizeof(*dial->candidates));
		dial->candidates[0] = resolution->items[at];
	}
	if (!dial->count)
		return outcome_refusal(connection, &decision, &question);
	if (connection->outbound->proxy)
		return choose_for_proxy(connection);
	log_start(connection);
	return STATE_DIALLING;
}

enum connection_state outbound_resolved(struct connection *connection, const struct resolution *resolution)
{
	struct outbound *outbound = connection->outbound;

	if (!resolution->count) {
		if (!connection->logged)
			log_start(connection);
		return outcome_failure(connection, EHOSTUNREACH, resolution->failure);
	}
	if (connection->state != STATE_RESOLVING_UPSTREAM)
		return check_addresses(connection, resolution);
	/* The user chose the proxy, so its address is not checked. */
	memcpy(outbound->dial.candidates, resolution->items, sizeof(resolution->items));
	outbound->dial.count = resolution->count;
	outbound->dial.port = outbound->proxy->port;
	return STATE_DIALLING;
}

static enum connection_state look_up(struct connection *connection, const struct endpoint *host)
{
	struct host_query query = { *host, connection->state == STATE_RESOLVING_UPSTREAM ? SCOPE_SEARCHED
											 : SCOPE_EXACT };
	const struct resolution *known = lookup_start(&connection->outbound->waiter, &query);

	return known ? outbound_resolved(connection, known) : connection->state;
}

enum connection_state outbound_resolve(struct connection *connection)
{
	if (!rules_is_localhost(&connection->target))
		return look_up(connection, &connection->target);
	struct resolution loopback = { 0 };

	add_literal(loopback.items, &loopback.count, "127.0.0.1");
	add_literal(loopback.items, &loopback.count, "::1");
	return check_addresses(connection, &loopback);
}

enum connection_state outbound_resolve_upstream(struct connection *connection)
{
	const char *name = connection->outbound->proxy->host;
	struct endpoint host = { 0 };

	log_start(connection);
	return endpoint_parse_host(name, strlen(name), &host)
		       ? look_up(connection, &host)
		       : outcome_failure(connection, EHOSTUNREACH, "no such name");
}

enum connection_state outbound_dial(struct connection *connection)
{
	int r = dial_start(&connection->outbound->dial);

	return r < 0 ? outbound_dialled(connection, r) : STATE_DIALLING;
}

enum connection_state outbound_dialled(struct connection *connection, int winner)
{
	const struct upstream *proxy = connection->outbound->proxy;
	struct dial *dial = &connection->outbound->dial;

	if (winner < 0) {
		lookup_forget(&connection->target);
		return outcome_failure(connection, -winner, report_errno(-winner));
	}
	dial_stop(dial);
	if (proxy)
		return proxy->kind == UPSTREAM_HTTP    ? STATE_TUNNELLING
		       : proxy->kind == UPSTREAM_HTTPS ? STATE_SECURING
						       : STATE_SOCKS_TUNNELLING;
	connection->resolved = true;
	connection->peer = dial->candidates[winner];
	return STATE_CONNECTED;
}

/* Rules may have changed while it was dialled, so what is about to be relayed is decided once more. */
enum connection_state outbound_finish(struct connection *connection)
{
	struct question question = outbound_question(connection);

	outbound_cancel(connection);
	if (connection->entrance == ENTRANCE_PUBLISHED)
		return STATE_RELAYING;
	struct decision decision = rules_decide(&question);

	if (!decision.allow)
		return outcome_refusal(connection, &decision, &question);
	if (decision.intercept && interceptor_take(connection, decision.restricted) < 0)
		return outcome_failure(connection, EIO,
				       "it must be intercepted, and the interceptor cannot take it");
	return outcome_success(connection);
}

enum connection_state outbound_time_out(struct connection *connection)
{
	return outcome_failure(connection, ETIMEDOUT,
			       connection->outbound->waiter.waiting ? "not resolved in 30 s"
								    : "no answer in 30 s");
}

void outbound_cancel(struct connection *connection)
{
	auto_free struct outbound *outbound = ptr_take(connection->outbound);

	if (outbound) {
		lookup_stop(&outbound->waiter);
		dial_stop(&outbound->dial);
	}
}
