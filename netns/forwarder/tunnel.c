#include "netns/forwarder/tunnel.h"

#include "netns/forwarder/connection.h"
#include "netns/wire/http.h"

bool tunnel_request(const struct end *server, const struct upstream *proxy, const struct endpoint *target)
{
	char request[2048];
	size_t len =
		http_build_connect(target, *proxy->login ? proxy->login : NULL, request, sizeof(request));

	return len && end_say(server, request, len);
}

int tunnel_read_answer(struct end *server, const struct upstream *proxy, struct err *err)
{
	ssize_t got = end_peek(server, peeked, PEEK_MAX);
	struct http_status status;
	enum parse result = got > 0 ? http_parse_status(peeked, (size_t)got, &status) : PARSE_MORE;

	if (got == -EAGAIN || (result == PARSE_MORE && got > 0 && !server->closing))
		return -EAGAIN;
	if (result != PARSE_DONE)
		return err_msg(err, EPROTO,
			       result == PARSE_BAD ? "its answer is not HTTP" : "it closed the connection");
	if (status.code == 407 || status.code == 401)
		return err_msg(err, EACCES, "it answered %u, %s", status.code,
			       *proxy->login ? "login refused; check the user and password in its URL"
					     : "login required; put USER:PASSWORD@ in its URL");
	if (status.code / 100 != 2)
		return err_msg(err, EHOSTUNREACH, "it answered %u to CONNECT", status.code);
	return end_skip(server, status.len) ? 0 : err_msg(err, EPROTO, "it closed the connection");
}
