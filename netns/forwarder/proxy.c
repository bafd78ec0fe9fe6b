#include "netns/forwarder/proxy.h"

#include "base/cleanup.h"
#include "netns/forwarder/outbound.h"
#include "netns/forwarder/report.h"
#include "netns/forwarder/synthetic.h"
#include "netns/wire/http.h"
#include "netns/wire/socks.h"

static bool say_socks(const struct connection *connection, enum socks_code code)
{
	uint8_t reply[SOCKS_REPLY_LEN];

	socks_build_reply(code, reply);
	return end_say(&connection->relay.client, reply, sizeof(reply));
}

static void turn_away(struct connection *connection, enum socks_code socks, unsigned http, const char *text)
{
	char answer[2048];

	if (connection->entrance == ENTRANCE_DIRECT || connection->entrance == ENTRANCE_PUBLISHED) {
		connection_reset(connection, text);
		return;
	}
	if (connection->entrance == ENTRANCE_SOCKS)
		say_socks(connection, socks);
	else
		end_say(&connection->relay.client, answer,
			http_build_refusal(http, text, answer, sizeof(answer)));
	connection_close(connection, text);
}

void proxy_answer_refusal(struct connection *connection, const struct decision *decision,
			  const struct question *question)
{
	struct decision_text words = decision_describe(decision, question);

	report_decision(AUDIT_CONNECT, decision, question);
	turn_away(connection, SOCKS_NOT_ALLOWED, 403,
		  refusal_line(endpoint_format(&connection->target).text, words.reason, words.add).text);
}

void proxy_answer_failure(struct connection *connection, int code, const char *why)
{
	enum socks_code socks = code == ECONNREFUSED ? SOCKS_REFUSED : SOCKS_HOST_UNREACHABLE;

	turn_away(connection, code == ETIMEDOUT ? SOCKS_TIMED_OUT : socks, code == ETIMEDOUT ? 504 : 502,
		  why);
}

bool proxy_answer_success(struct connection *connection)
{
	bool said = true;

	if (connection->entrance == ENTRANCE_SOCKS)
		said = say_socks(connection, SOCKS_OK);
	else if (connection->entrance == ENTRANCE_CONNECT)
		said = end_say(&connection->relay.client, HTTP_CONNECTED, sizeof(HTTP_CONNECTED) - 1);
	if (!said)
		connection_reset(connection, NULL);
	return said;
}

/* A client that resolved the name itself asks for its synthetic address. */
static void proceed(struct connection *connection, const struct endpoint *target, size_t used)
{
	connection->target = target->named ? *target : synthetic_target(&target->address, target->port);
	if (end_skip(&connection->relay.client, used))
		outbound_start(connection);
	else
		connection_reset(connection, NULL);
}

/* Returns how many bytes wait, 0 if none yet, or -1 if the client is gone, and the connection with it. */
static ssize_t peek(struct connection *connection)
{
	ssize_t got = end_peek(&connection->relay.client, peeked, PEEK_MAX);

	if (got > 0 || got == -EAGAIN)
		return got > 0 ? got : 0;
	connection_close(connection, NULL);
	return -1;
}

/* Whether the stage can go on. What is malformed, or can no longer become whole, is turned away. */
static bool is_whole(struct connection *connection, enum parse result)
{
	if (result == PARSE_BAD || (result == PARSE_MORE && connection->relay.client.closing))
		turn_away(connection, SOCKS_FAILURE, 400, "the request is malformed or too long");
	return result == PARSE_DONE;
}

static void socks_request_stage(struct connection *connection)
{
	ssize_t got = peek(connection);
	struct socks_request request;

	if (got <= 0 || !is_whole(connection, socks_parse_request(peeked, (size_t)got, &request)))
		return;
	if (request.fault)
		turn_away(connection, request.fault, 0, NULL);
	else
		proceed(connection, &request.target, request.len);
}

static void read_socks_greeting(struct connection *connection, size_t len)
{
	struct end *client = &connection->relay.client;
	struct socks_greeting greeting;

	connection->entrance = ENTRANCE_SOCKS;
	if (!is_whole(connection, socks_parse_greeting(peeked, len, &greeting)))
		return;
	if (!end_say(client, greeting.choice, sizeof(greeting.choice)) || !greeting.acceptable ||
	    !end_skip(client, greeting.len)) {
		connection_close(connection, NULL);
		return;
	}
	connection->stage = socks_request_stage;
	socks_request_stage(connection);
}

/* The new head names the URL's host and no other, so it needs no name check. */
static bool queue_origin_form(struct connection *connection, const struct http_head *head)
{
	size_t size = head->len + HTTP_REWRITE_EXTRA;
	auto_free char *rewritten = malloc(size);
	size_t len = rewritten ? http_build_origin_form(head, rewritten, size) : 0;

	connection->relay.up.held = false;
	return len && half_queue(&connection->relay.up, rewritten, len);
}

static void read_http(struct connection *connection, size_t len)
{
	struct http_head head;

	if (!is_whole(connection, http_parse_request(peeked, len, &head)))
		return;
	if (head.form == HTTP_CONNECT)
		connection->entrance = ENTRANCE_CONNECT;
	if (head.form == HTTP_ORIGIN || head.https)
		turn_away(connection, 0, 400, "this is a proxy: send CONNECT, or a whole http:// URL");
	else if (head.form == HTTP_ABSOLUTE && !queue_origin_form(connection, &head))
		turn_away(connection, 0, 502, "out of memory");
	else
		proceed(connection, &head.target, head.len);
}

void proxy_stage(struct connection *connection)
{
	ssize_t got = peek(connection);

	if (got > 0 && peeked[0] == SOCKS_VERSION)
		read_socks_greeting(connection, (size_t)got);
	else if (got > 0)
		read_http(connection, (size_t)got);
}
