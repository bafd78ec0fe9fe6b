/* HTTP CONNECT, as the client of an upstream proxy. */
#include <stdio.h>

#include "netns/forwarder/internal.h"
#include "netns/wire/http.h"

enum connection_state tunnel_request(struct connection *connection)
{
	const char *login = connection->outbound->proxy->login;
	char request[2048];
	size_t len = http_build_connect(&connection->target, *login ? login : NULL, request, sizeof(request));

	if (len && end_say(&connection->relay.server, request, len))
		return STATE_TUNNELLING;
	return outcome_failure(connection, ECONNRESET, "it closed the connection");
}

static enum connection_state turned_down(struct connection *connection, unsigned code)
{
	const char *login = *connection->outbound->proxy->login
				    ? ", login refused; check the user and password in its URL"
				    : ", login required; put USER:PASSWORD@ in its URL";
	char why[128];

	snprintf(why, sizeof(why), "it answered %u%s", code,
		 code == 407 || code == 401 ? login : " to CONNECT");
	return outcome_failure(connection, EHOSTUNREACH, why);
}

enum connection_state tunnel_read_answer(struct connection *connection)
{
	struct end *server = &connection->relay.server;
	struct http_head head;

	if (name_check(connection) == STATE_ENDED)
		return STATE_ENDED;
	ssize_t got = end_peek(server, peeked, PEEK_MAX);
	enum parse result = got > 0 ? http_parse_final_response(peeked, (size_t)got, &head) : PARSE_MORE;

	if (got == -EAGAIN || (result == PARSE_MORE && got > 0 && !server->closing))
		return STATE_TUNNELLING;
	if (result == PARSE_DONE && head.status / 100 != 2)
		return turned_down(connection, head.status);
	if (result == PARSE_DONE && end_skip(server, head.len))
		return STATE_CONNECTED;
	return outcome_failure(connection, EPROTO,
			       result == PARSE_BAD ? "its answer is not HTTP" : "it closed the connection");
}
