/* SOCKS5, as the client of an upstream proxy. */
#include <stdio.h>
#include <string.h>

#include "netns/forwarder/internal.h"

static enum connection_state take_turn(struct connection *connection, enum socks_turn turn)
{
	struct outbound *outbound = connection->outbound;
	struct endpoint target = connection->target;
	uint8_t message[SOCKS_LOGIN_MAX];

	if (connection->resolved)
		target = (struct endpoint){ .address = connection->peer.address, .port = target.port };
	size_t len = socks_build_turn(turn, outbound->proxy->login, &target, message);

	outbound->turn = turn;
	if (len && end_say(&connection->relay.server, message, len))
		return STATE_SOCKS_TUNNELLING;
	return outcome_failure(connection, ECONNRESET, "it closed the connection");
}

enum connection_state tunnel_socks_greet(struct connection *connection)
{
	return take_turn(connection, SOCKS_GREETING);
}

static enum connection_state turned_down(struct connection *connection, unsigned code)
{
	static const int errors[] = {
		[SOCKS_NOT_ALLOWED] = EACCES,
		[SOCKS_NETWORK_UNREACHABLE] = ENETUNREACH,
		[SOCKS_HOST_UNREACHABLE] = EHOSTUNREACH,
		[SOCKS_REFUSED] = ECONNREFUSED,
	};
	int error = code < ARRAY_LEN(errors) ? errors[code] : 0;
	char why[128];

	snprintf(why, sizeof(why), "it answered %u, %s", code, error ? strerror(error) : "a failure");
	return outcome_failure(connection, error ?: EHOSTUNREACH, why);
}

static enum connection_state go_on(struct connection *connection, unsigned value)
{
	enum socks_turn turn = connection->outbound->turn;
	bool has_login = *connection->outbound->proxy->login;

	if (turn == SOCKS_REQUEST)
		return value == SOCKS_OK ? STATE_CONNECTED : turned_down(connection, value);
	if (value == 0)
		return take_turn(connection, SOCKS_REQUEST);
	if (turn == SOCKS_GREETING && value == SOCKS_PASSWORD && has_login)
		return take_turn(connection, SOCKS_LOGIN);
	return outcome_failure(connection, EACCES,
			       has_login ? "login refused; check the user and password in its URL"
					 : "login required; put USER:PASSWORD@ in its URL");
}

enum connection_state tunnel_socks_read_answer(struct connection *connection)
{
	struct end *server = &connection->relay.server;
	struct socks_answer answer;
	ssize_t got = end_peek(server, peeked, SOCKS_MESSAGE_MAX);
	enum parse result =
		got > 0 ? socks_parse_answer(connection->outbound->turn, peeked, (size_t)got, &answer)
			: PARSE_MORE;

	if (got == -EAGAIN || (result == PARSE_MORE && got > 0 && !server->closing))
		return STATE_SOCKS_TUNNELLING;
	if (result == PARSE_DONE && end_skip(server, answer.len))
		return go_on(connection, answer.value);
	return outcome_failure(connection, EPROTO,
			       result == PARSE_BAD ? "its answer is not SOCKS5" : "it closed the connection");
}
