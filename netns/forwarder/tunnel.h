/* HTTP CONNECT, as the client of an upstream proxy. */
#pragma once

#include "netns/forwarder/relay.h"
#include "spec/net/endpoint.h"
#include "spec/net/upstream.h"

bool tunnel_request(const struct end *server, const struct upstream *proxy, const struct endpoint *target);

/* 0: what follows on the socket is the target's. -EAGAIN: the answer is not whole yet. */
int tunnel_read_answer(struct end *server, const struct upstream *proxy, struct err *err);
