/* How a connection ends, and what its client is told. One that took no proxy entrance is refused or reset, or
 * not. */
#include <stdio.h>

#include "base/units.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "netns/wire/http.h"

enum connection_state outcome_end(struct connection *connection, bool reset, const char *why)
{
	const struct relay *relay = &connection->relay;
	bool inbound = connection->entrance == ENTRANCE_PUBLISHED;

	if (connection->logged)
		audit_close(&connection->target,
			    &(struct audit_totals){ .sent = (inbound ? relay->down : relay->up).delivered,
						    .received = (inbound ? relay->up : relay->down).delivered,
						    .duration_ms = now_ms() - connection->started,
						    .inbound = inbound,
						    .error = why });
	handshake_fail(connection, ECONNREFUSED);
	relay_close(&connection->relay, reset);
	return STATE_ENDED;
}

/* Closing a socket with unread bytes resets it. */
enum connection_state outcome_close(struct connection *connection, const char *why)
{
	end_skip(&connection->relay.client, (size_t)PEEK_MAX * 16);
	return outcome_end(connection, false, why);
}

enum connection_state outcome_reset(struct connection *connection, const char *why)
{
	return outcome_end(connection, true, why);
}

static bool say_socks(const struct connection *connection, enum socks_code code)
{
	uint8_t reply[SOCKS_REPLY_LEN];

	socks_build_reply(code, reply);
	return end_say(&connection->relay.client, reply, sizeof(reply));
}

enum connection_state outcome_turn_away(struct connection *connection, enum socks_code socks, unsigned http,
					const char *text)
{
	char answer[2048];

	if (connection->entrance == ENTRANCE_DIRECT || connection->entrance == ENTRANCE_PUBLISHED)
		return outcome_reset(connection, text);
	if (connection->entrance == ENTRANCE_SOCKS)
		say_socks(connection, socks);
	else
		end_say(&connection->relay.client, answer,
			http_build_refusal(http, text, answer, sizeof(answer)));
	return outcome_close(connection, text);
}

enum connection_state outcome_refusal(struct connection *connection, const struct decision *decision,
				      const struct question *question)
{
	struct decision_text words = decision_describe(decision, question);
	struct refusal_line line =
		refusal_line(endpoint_format(&connection->target).text, words.reason, words.add);

	report_decision(AUDIT_CONNECT, decision, question);
	return outcome_turn_away(connection, SOCKS_NOT_ALLOWED, 403, line.text);
}

enum connection_state outcome_failure(struct connection *connection, int code, const char *why)
{
	const struct upstream *proxy = connection->outbound ? connection->outbound->proxy : NULL;
	char text[640];

	if (proxy)
		snprintf(text, sizeof(text), "the proxy %s: %s", upstream_format(proxy).text, why);
	else
		snprintf(text, sizeof(text), "%s", why);
	if (connection->entrance == ENTRANCE_PUBLISHED)
		report_unserved(connection->target.port, why);
	else
		report_failure(&connection->target, text);
	handshake_fail(connection, code == EMFILE ? ECONNREFUSED : code);
	if (code == ETIMEDOUT)
		return outcome_turn_away(connection, SOCKS_TIMED_OUT, 504, text);
	return outcome_turn_away(connection, code == ECONNREFUSED ? SOCKS_REFUSED : SOCKS_HOST_UNREACHABLE,
				 502, text);
}

enum connection_state outcome_success(struct connection *connection)
{
	bool said = true;

	if (connection->handshake)
		return STATE_ACCEPTING;
	if (connection->entrance == ENTRANCE_SOCKS)
		said = say_socks(connection, SOCKS_OK);
	else if (connection->entrance == ENTRANCE_CONNECT)
		said = end_say(&connection->relay.client, HTTP_CONNECTED, sizeof(HTTP_CONNECTED) - 1);
	return said ? STATE_RELAYING : outcome_reset(connection, NULL);
}
