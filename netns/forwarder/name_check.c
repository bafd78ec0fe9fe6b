/* Hosts share addresses, so a client's first message is held back until those that it names are allowed. */
#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "netns/wire/opening.h"
#include "netns/wire/tls.h"

enum {
	NAMED_MAX = 16
};

_Static_assert((int)OPENING_MAX <= (int)PEEK_MAX, "a whole opening can be peeked at");

/*
 * Bytes such as "hello" may yet become HTTP, or be all that the client says until it is answered. They go to
 * the server, which cannot act on half a request line, and are kept to be read with the rest. Those that are
 * likely to be TLS or HTTP wait briefly first, so that a refused message reaches the server not even in part.
 */
struct partial {
	struct connection *connection;
	struct timer timer;
	bool waited, too_slow;
	char *passed;
	size_t passed_len;
};

void name_check_cancel(struct connection *connection)
{
	auto_free struct partial *partial = ptr_take(connection->partial);

	if (partial) {
		timer_stop(&partial->timer);
		free(partial->passed);
	}
}

static enum connection_state refuse(struct connection *connection, const char *why)
{
	struct question question = question_about(&connection->target);

	report_refusal(AUDIT_CONNECT, &question, why, "");
	return outcome_reset(connection, why);
}

bool name_check_is_by_address(const struct connection *connection)
{
	return !connection->target.named || rules_is_localhost(&connection->target);
}

/* Its hosts cannot be read here. Port 80 is where strangers share a server, and no browser needs it there. */
static bool bars_http2(const struct connection *connection)
{
	return connection->target.port == 80 && !name_check_is_by_address(connection);
}

static bool is_intercepted(const struct connection *connection)
{
	struct question question = question_about(&connection->target);

	return rules_decide(&question).intercept;
}

/* An address rule opens whatever is at that address, unless the name has rules of its own against it. */
static bool may_name(const struct connection *connection, const struct endpoint *host, bool news)
{
	struct question question = question_about(host);
	struct decision decision = rules_decide(&question);
	bool by_address = name_check_is_by_address(connection);

	if (by_address && (decision.reason == REASON_NO_RULE || decision.reason == REASON_CLOSED_ADDRESS ||
			   (decision.reason == REASON_CEILING && !decision.restricted)))
		return true;
	/*
	 * By way of another host at the same address, a stranger's login would reach this one unseen, even if
	 * that host is intercepted too: its cleartext may pass unread. The loopback's names are one host.
	 */
	bool alias = by_address && (!host->named || rules_is_localhost(host)) && is_intercepted(connection);

	if (decision.restricted || (decision.intercept && !alias))
		decision = (struct decision){ .reason = REASON_AROUND_RULE, .rule = decision.rule };
	if ((news && !by_address) || !decision.allow)
		report_decision(AUDIT_CONNECT, &decision, &question);
	return decision.allow;
}

static bool remember(struct connection *connection, const struct endpoint *host)
{
	size_t count = connection->named_count;

	for (size_t at = 0; at < count; at++)
		if (endpoint_same_host(host, &connection->named[at]))
			return true;
	struct endpoint *named =
		count < NAMED_MAX ? realloc(connection->named, (count + 1) * sizeof(*named)) : NULL;

	if (!named) {
		report_limit("the limit is %d hosts among a connection's unanswered requests", NAMED_MAX);
		return false;
	}
	connection->named = named;
	named[connection->named_count++] = *host;
	return true;
}

bool name_check_host(struct connection *connection, struct endpoint host, bool news)
{
	host.port = connection->target.port;
	return endpoint_same_host(&host, &connection->target) ||
	       search_leads_to(&host, &connection->target) ||
	       (may_name(connection, &host, news) && remember(connection, &host));
}

bool name_check_again(const struct connection *connection)
{
	for (size_t at = 0; at < connection->named_count; at++)
		if (!may_name(connection, &connection->named[at], false))
			return false;
	return true;
}

static bool follow_requests(struct connection *connection, const struct opening *opening)
{
	struct bytes passed = { peeked, connection->partial ? connection->partial->passed_len : 0 };

	if (!requests_follow(connection, passed, NULL))
		return false;
	if (opening->host_count > 0)
		requests_note_host(connection, &opening->hosts[0]);
	return true;
}

static enum connection_state judge(struct connection *connection, const struct opening *opening)
{
	if (opening->kind == OPENING_HTTP2 && bars_http2(connection))
		return refuse(connection, "the client insists on HTTP/2 in cleartext, whose hosts cannot be "
					  "checked; use https or HTTP/1, or allow and dial the address");
	for (size_t at = 0; at < opening->host_count; at++) {
		if (name_check_host(connection, opening->hosts[at], true))
			continue;
		if (opening->kind == OPENING_TLS)
			end_say(&connection->relay.client, TLS_ALERT_DENIED, sizeof(TLS_ALERT_DENIED) - 1);
		return outcome_reset(connection, "it named a refused host");
	}
	if (opening->kind == OPENING_HTTP && !follow_requests(connection, opening))
		return refuse(connection, "out of memory");
	name_check_cancel(connection);
	connection->relay.up.held = false;
	return connection->state;
}

/* An event with no news, so that the connection's state runs the check again. */
static void wake(struct connection *connection)
{
	connection->relay.client.watch.ready(&connection->relay.client.watch, 0);
}

static void on_waited(struct timer *timer)
{
	struct partial *partial = container_of(timer, struct partial, timer);

	partial->waited = true;
	wake(partial->connection);
}

static void on_too_slow(struct timer *timer)
{
	struct partial *partial = container_of(timer, struct partial, timer);

	partial->too_slow = true;
	wake(partial->connection);
}

static bool pass_prefix(struct partial *partial, size_t len)
{
	struct relay *relay = &partial->connection->relay;
	size_t fresh = len - partial->passed_len;
	char *kept = realloc(partial->passed, len);

	if (!kept)
		return false;
	partial->passed = memcpy(kept, peeked, len);
	partial->passed_len = len;
	/* No event would tell of the bytes after an urgent one, at which the peek stopped. */
	if (relay->client.urgent)
		loop_requeue(&relay->client.watch);
	return end_skip(&relay->client, fresh) && half_queue(&relay->up, peeked + len - fresh, fresh);
}

static enum connection_state await_rest(struct connection *connection, const struct opening *opening,
					size_t len)
{
	struct partial *partial = connection->partial;

	if (!partial && !(partial = connection->partial = calloc(1, sizeof(*partial))))
		return refuse(connection, "out of memory");
	partial->connection = connection;
	if (opening->kind != OPENING_OTHER) {
		if (partial->timer.expired != on_too_slow)
			timer_start(&partial->timer, DELAY_HANDSHAKE, on_too_slow);
	} else if (partial->waited || !opening->likely) {
		if (!pass_prefix(partial, len))
			return refuse(connection, "its first bytes could not be read");
	} else if (!timer_running(&partial->timer)) {
		timer_start(&partial->timer, DELAY_BRIEF, on_waited);
	}
	return connection->state;
}

/* Whether no byte is left beyond the LEN that were peeked. A peek stops short at an urgent byte. */
static bool is_all(const struct end *client, size_t len)
{
	return client->closing && !client->urgent && len < PEEK_MAX;
}

static enum connection_state look(struct connection *connection)
{
	const struct end *client = &connection->relay.client;
	size_t known = connection->partial ? connection->partial->passed_len : 0;
	ssize_t got = end_peek(client, peeked + known, PEEK_MAX - known);
	struct opening opening = { 0 };

	if (got < 0)
		return got == -EAGAIN ? connection->state : outcome_reset(connection, NULL);
	if (known)
		memcpy(peeked, connection->partial->passed, known);
	size_t len = known + (size_t)got;
	enum parse result = opening_parse(peeked, len, &opening);
	bool ended = got == 0 || is_all(client, len);

	ssh_note(&connection->target, peeked, len);
	if (result == PARSE_DONE || (result == PARSE_MORE && ended && opening.kind == OPENING_OTHER))
		return judge(connection, &opening);
	if (result == PARSE_MORE && !ended)
		return await_rest(connection, &opening, len);
	return refuse(connection, opening.kind == OPENING_TLS ? "its TLS hello is malformed or too long"
							      : "its HTTP head is malformed or too long");
}

enum connection_state name_check(struct connection *connection)
{
	if (connection->partial && connection->partial->too_slow)
		return refuse(connection, "its TLS hello or HTTP head took over 30 s");
	return connection->relay.up.held ? look(connection) : connection->state;
}
