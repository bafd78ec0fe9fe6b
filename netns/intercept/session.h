/* One intercepted connection's sockets, which one thread serves. */
#pragma once

#include "netns/intercept/exchange.h"
#include "netns/intercept/tls/tls.h"

struct peer {
	struct tls_stream stream;
	struct direction *from, *to;
	short waits;
	bool shut; /* we have ended our sending */
};

struct session {
	struct peer client, server; /* the client's stream comes first, so that it leads here */
	struct exchange exchange;
	bool server_ready; /* it may be read and written */
	char failure[400]; /* why it never will be */
	uint64_t deadline;
};

/* False at the deadline, or once the forwarder has closed its end, which is how it cuts a connection. */
bool session_await(const struct session *session, const struct peer *peer, short events);

/* Opens the codec that both sides have agreed on. */
void handshake_with_client(struct session *session);
/* Sets server_ready or failure, unless one is set. */
void handshake_with_server(struct session *session, bool offer_http2);
