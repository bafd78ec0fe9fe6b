/* The HTTP and SOCKS5 proxy at the gateway's address, for programs that are set up to use one. */
#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "netns/wire/http_flow.h"

/* A client that resolved the name itself asks for its synthetic address. */
static enum connection_state proceed(struct connection *connection, const struct endpoint *target,
				     size_t used)
{
	connection->target = target->named ? *target : synthetic_target(&target->address, target->port);
	if (!end_skip(&connection->relay.client, used))
		return outcome_reset(connection, NULL);
	return target->named && !rules_is_localhost(target) ? STATE_COMPLETING : STATE_DECIDING;
}

static bool begin_search(struct search *search, const struct hostname *name)
{
	*search = search_begin(name, false);
	return !(search->allowed && outbound_leaves_to_proxy(name)) && search_has_expansion(search);
}

/* The target becomes the first name that has an address, as it would by way of our resolver. */
enum connection_state proxy_complete(struct connection *connection, const struct resolution *found)
{
	struct outbound *outbound = connection->outbound;
	struct host_query next;

	if (!found && !begin_search(&outbound->search, &connection->target.name))
		return STATE_DECIDING;
	while (!found || !found->count) {
		if ((found && found->absence == ABSENT_ANSWER) || !search_next(&outbound->search, &next))
			return STATE_DECIDING;
		if (!(found = lookup_start(&outbound->waiter, &next)))
			return STATE_COMPLETING;
	}
	connection->target.name = found->asked.host.name;
	return STATE_DECIDING;
}

/* What is malformed, or can no longer become whole, is turned away. */
static enum connection_state await_whole(struct connection *connection, enum parse result)
{
	if (result == PARSE_MORE && !connection->relay.client.closing)
		return connection->state;
	return outcome_turn_away(connection, SOCKS_FAILURE, 400, "the request is malformed or too long");
}

enum connection_state proxy_read_socks_request(struct connection *connection)
{
	ssize_t got = end_peek(&connection->relay.client, peeked, PEEK_MAX);
	struct socks_request request;

	if (got <= 0)
		return got == -EAGAIN ? connection->state : outcome_close(connection, NULL);
	enum parse result = socks_parse_request(peeked, (size_t)got, &request);

	if (result != PARSE_DONE)
		return await_whole(connection, result);
	return request.fault ? outcome_turn_away(connection, request.fault, 0, NULL)
			     : proceed(connection, &request.target, request.len);
}

static enum connection_state read_socks_greeting(struct connection *connection, size_t len)
{
	struct end *client = &connection->relay.client;
	struct socks_greeting greeting;
	enum parse result = socks_parse_greeting(peeked, len, &greeting);

	connection->entrance = ENTRANCE_SOCKS;
	if (result != PARSE_DONE)
		return await_whole(connection, result);
	if (!end_say(client, greeting.choice, sizeof(greeting.choice)) || !greeting.acceptable ||
	    !end_skip(client, greeting.len))
		return outcome_close(connection, NULL);
	return STATE_SOCKS_REQUEST;
}

/* The new head names the URL's host and no other, so the name check starts after it. */
static bool queue_origin_form(struct connection *connection, struct http_head *head)
{
	if (!requests_follow(connection, (struct bytes){ 0 }, head))
		return false;
	size_t size = head->len + HTTP_REWRITE_EXTRA;
	auto_free char *rewritten = malloc(size);
	size_t len = rewritten ? http_build_origin_form(head, rewritten, size) : 0;

	connection->relay.up.held = false;
	return len && half_queue(&connection->relay.up, rewritten, len);
}

static enum connection_state read_http(struct connection *connection, size_t len)
{
	struct http_head head;
	enum parse result = http_parse_request(peeked, len, &head);

	if (result != PARSE_DONE)
		return await_whole(connection, result);
	if (head.form == HTTP_ORIGIN ? head.has_host && page_is_at(&head.host)
				     : head.form == HTTP_ABSOLUTE && page_is_at(&head.target))
		return page_serve(connection);
	if (head.form == HTTP_CONNECT)
		connection->entrance = ENTRANCE_CONNECT;
	if (head.form == HTTP_ORIGIN || head.https)
		return outcome_turn_away(connection, 0, 400,
					 "this is a proxy: send CONNECT, or a whole http:// URL");
	if (head.form == HTTP_ABSOLUTE && http_flow_is_ambiguous(&head))
		return outcome_turn_away(connection, 0, 400, "the length of the request's body is ambiguous");
	enum connection_state next = proceed(connection, &head.target, head.len);

	if (next != STATE_ENDED && head.form == HTTP_ABSOLUTE && !queue_origin_form(connection, &head))
		return outcome_turn_away(connection, 0, 502, "out of memory");
	return next;
}

/* Either port takes either protocol. */
enum connection_state proxy_read_request(struct connection *connection)
{
	ssize_t got = end_peek(&connection->relay.client, peeked, PEEK_MAX);

	if (got <= 0)
		return got == -EAGAIN ? connection->state : outcome_close(connection, NULL);
	return (peeked[0] == SOCKS_VERSION ? read_socks_greeting : read_http)(connection, (size_t)got);
}

enum connection_state proxy_time_out(struct connection *connection)
{
	report_limit("a proxy client sent no whole request in %d s", HANDSHAKE_SECONDS);
	return outcome_reset(connection, NULL);
}
