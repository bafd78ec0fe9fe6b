#include "netns/forwarder/outbound.h"

#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/dial.h"
#include "netns/forwarder/interceptor.h"
#include "netns/forwarder/lookup.h"
#include "netns/forwarder/name_check.h"
#include "netns/forwarder/proxy.h"
#include "netns/forwarder/report.h"
#include "netns/forwarder/rules.h"
#include "netns/forwarder/tunnel.h"
#include "spec/net/synthetic_range.h"

struct attempt {
	struct connection *connection;
	const struct upstream *proxy; /* or NULL */
	struct lookup_waiter waiter;
	struct dial dial;
};

static const struct proxies *proxies;

void outbound_init(const struct proxies *settings)
{
	proxies = settings;
}

void outbound_cancel(struct connection *connection)
{
	auto_free struct attempt *attempt = ptr_take(connection->attempt);

	if (attempt) {
		lookup_stop(&attempt->waiter);
		dial_stop(&attempt->dial);
	}
}

static void fail(struct connection *connection, int code, const char *why)
{
	const struct upstream *proxy = connection->attempt ? connection->attempt->proxy : NULL;
	char text[640];

	if (proxy)
		snprintf(text, sizeof(text), "the proxy %s: %s", upstream_format(proxy).text, why);
	else
		snprintf(text, sizeof(text), "%s", why);
	if (connection->entrance == ENTRANCE_PUBLISHED)
		report_unserved(connection->target.port, why);
	else
		report_failure(&connection->target, text);
	proxy_answer_failure(connection, code, text);
}

void outbound_time_out(struct connection *connection)
{
	fail(connection, ETIMEDOUT,
	     connection->attempt->waiter.waiting ? "not resolved in 30 s" : "no answer in 30 s");
}

/* Rules may have changed while it was dialled, so what is about to be relayed is decided once more. */
static bool still_allowed(struct connection *connection, struct decision *decision)
{
	struct question question = connection_question(connection);

	*decision = rules_decide(&question);
	if (!decision->allow)
		proxy_answer_refusal(connection, decision, &question);
	return decision->allow;
}

static void established(struct connection *connection)
{
	struct decision decision = { 0 };

	outbound_cancel(connection);
	if (connection->entrance != ENTRANCE_PUBLISHED && !still_allowed(connection, &decision))
		return;
	if (decision.intercept && interceptor_take(connection, decision.restricted) < 0)
		fail(connection, EIO, "it must be intercepted, and the interceptor cannot take it");
	else if (proxy_answer_success(connection))
		connection_relay(connection);
}

static bool client_passes(struct connection *connection)
{
	return !connection->relay.up.held || name_check(connection);
}

/* A client that reset has nothing more to be done for it, but one that only closed may have left bytes. */
static void waiting_stage(struct connection *connection)
{
	if (connection->relay.client.broken)
		connection_reset(connection, NULL);
	else
		client_passes(connection);
}

static void tunnel_stage(struct connection *connection)
{
	struct err err = { 0 };

	if (!client_passes(connection))
		return;
	int r = tunnel_read_answer(&connection->relay.server, connection->attempt->proxy, &err);

	if (r == 0)
		established(connection);
	else if (r != -EAGAIN)
		fail(connection, -r, err.cause);
}

static void on_dialled(struct dial *dial, int winner, uint32_t events)
{
	struct attempt *attempt = container_of(dial, struct attempt, dial);
	struct connection *connection = attempt->connection;

	if (winner < 0) {
		lookup_forget(&connection->target);
		fail(connection, -winner, report_errno(-winner));
		return;
	}
	loop_move(&connection->relay.server.watch, &dial->tries[winner].watch, connection_on_server);
	end_note(&connection->relay.server, events);
	dial_stop(dial);
	if (!attempt->proxy) {
		connection->resolved = true;
		connection->peer = dial->candidates[winner];
		established(connection);
	} else if (tunnel_request(&connection->relay.server, attempt->proxy, &connection->target)) {
		connection->stage = tunnel_stage;
	} else {
		fail(connection, ECONNRESET, "it closed the connection");
	}
}

static void log_start(struct connection *connection)
{
	struct question question = question_about(&connection->target);
	struct decision decision = rules_decide(&question);

	report_decision(AUDIT_CONNECT, &decision, &question);
	connection->logged = true;
}

/* The user chose the proxy, so its address is not checked. */
static void on_proxy_resolved(struct lookup_waiter *waiter, const struct resolution *resolution)
{
	struct attempt *attempt = container_of(waiter, struct attempt, waiter);

	if (!resolution->count) {
		fail(attempt->connection, EHOSTUNREACH, resolution->failure);
		return;
	}
	memcpy(attempt->dial.candidates, resolution->items, sizeof(resolution->items));
	attempt->dial.count = resolution->count;
	attempt->dial.port = attempt->proxy->port;
	dial_start(&attempt->dial);
}

static void start_chained(struct attempt *attempt)
{
	struct endpoint host = { 0 };

	log_start(attempt->connection);
	attempt->waiter.done = on_proxy_resolved;
	if (endpoint_parse_host(attempt->proxy->host, strlen(attempt->proxy->host), &host))
		lookup_start(&attempt->waiter, &host);
	else
		fail(attempt->connection, EHOSTUNREACH, "no such name");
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

/* Keeps the addresses that pass the address check. If none does, it refuses for the first, and returns false.
 */
static bool keep_allowed(struct attempt *attempt, const struct resolution *resolution)
{
	struct question question = question_about(&attempt->connection->target);
	struct decision decision = { 0 };

	for (size_t at = resolution->count; at--;) {
		question.address = &resolution->items[at].address;
		question.own = resolution->items[at].own;
		decision = rules_decide(&question);
		if (!decision.allow)
			continue;
		memmove(attempt->dial.candidates + 1, attempt->dial.candidates,
			attempt->dial.count++ * sizeof(struct host_address));
		attempt->dial.candidates[0] = resolution->items[at];
	}
	if (attempt->dial.count)
		return true;
	proxy_answer_refusal(attempt->connection, &decision, &question);
	return false;
}

static void on_resolved(struct lookup_waiter *waiter, const struct resolution *resolution)
{
	struct attempt *attempt = container_of(waiter, struct attempt, waiter);
	struct connection *connection = attempt->connection;

	if (resolution->count && !keep_allowed(attempt, resolution))
		return;
	if (attempt->proxy && resolution->count) {
		start_chained(attempt);
		return;
	}
	log_start(connection);
	if (resolution->count)
		dial_start(&attempt->dial);
	else
		fail(connection, EHOSTUNREACH, resolution->failure);
}

static struct attempt *begin(struct connection *connection)
{
	struct attempt *attempt = connection->attempt = calloc(1, sizeof(*attempt));

	if (!attempt) {
		fail(connection, ENOMEM, report_errno(ENOMEM));
		return NULL;
	}
	connection->stage = waiting_stage;
	attempt->connection = connection;
	attempt->waiter.done = on_resolved;
	attempt->dial.port = connection->target.port;
	attempt->dial.done = on_dialled;
	return attempt;
}

static void add_literal(struct host_address *items, size_t *count, const char *text)
{
	*count += address_parse(text, strlen(text), &items[*count].address);
}

void outbound_start(struct connection *connection)
{
	const struct endpoint *target = &connection->target;
	struct question question = question_about(target);
	struct decision decision = rules_decide(&question);

	if (!decision.allow) {
		proxy_answer_refusal(connection, &decision, &question);
		return;
	}
	struct attempt *attempt = begin(connection);

	if (!attempt)
		return;
	attempt->proxy = proxy_for(target);
	if (rules_is_localhost(target)) {
		struct resolution loopback = { 0 };

		add_literal(loopback.items, &loopback.count, "127.0.0.1");
		add_literal(loopback.items, &loopback.count, "::1");
		on_resolved(&attempt->waiter, &loopback);
	} else if (attempt->proxy && target->named) {
		start_chained(attempt);
	} else {
		lookup_start(&attempt->waiter, target);
	}
}

void outbound_start_inward(struct connection *connection)
{
	static const char *const addresses[] = { "127.0.0.1", "::1", SANDBOX_ADDRESS };
	struct attempt *attempt = begin(connection);

	if (!attempt)
		return;
	array_each(text, addresses)
		add_literal(attempt->dial.candidates, &attempt->dial.count, *text);
	connection->logged = attempt->dial.inward = true;
	dial_start(&attempt->dial);
}
