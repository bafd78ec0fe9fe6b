/* Has the TLS helper take the place of an https:// proxy: see netns/wire/protocol.h. */
#include <stdio.h>
#include <string.h>

#include "netns/forwarder/internal.h"

static int helper = -1;

void tunnel_tls_init(int channel)
{
	helper = channel;
}

enum connection_state tunnel_tls_begin(struct connection *connection)
{
	const char *name = connection->outbound->proxy->host;
	struct endpoint proxy = { 0 };

	endpoint_parse_host(name, strlen(name), &proxy);
	if (peer_interpose(helper, PROXY_TLS_CONNECTION, &proxy, sizeof(proxy), &connection->relay.server) <
	    0)
		return outcome_failure(connection, EIO, "the TLS helper cannot take the connection");
	return STATE_SECURING;
}

enum connection_state tunnel_tls_read_verdict(struct connection *connection)
{
	struct end *server = &connection->relay.server;
	char fault[200] = "the TLS helper ended", why[400];
	ssize_t got = end_peek(server, fault, sizeof(fault) - 1);

	if (got == -EAGAIN)
		return STATE_SECURING;
	if (!*fault && end_skip(server, 1))
		return STATE_TUNNELLING;
	snprintf(why, sizeof(why), "TLS failed: %s%s", fault,
		 strstr(fault, "certificate")
			 ? "; hedgerow trusts the system's CAs, or those in its SSL_CERT_FILE"
			 : "");
	return outcome_failure(connection, EPROTO, why);
}
