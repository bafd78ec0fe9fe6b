/* The forwarder's calls to the two processes that make sockets where it cannot. Neither ever waits on a peer.
 */
#pragma once

#include "netns/wire/protocol.h"

enum peer {
	PEER_BROKER,
	PEER_SOCKET_MAKER
};

void peers_init(int broker, int socket_maker);

/* Returns the socket that came back, 0 for CALL_ROUTE, or a negative errno. */
int peer_call(enum peer peer, uint32_t type, const struct address_port *place, struct err *err);
