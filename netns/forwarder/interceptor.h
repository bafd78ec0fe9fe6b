/* The forwarder's side of netns/intercept/protocol.h. */
#pragma once

#include "netns/forwarder/connection.h"

/* CHANNEL may be -1. Returns 0 or a negative errno, as the next does. */
int interceptor_start(int channel);

/* Hands the connection's server to the interceptor, which takes its place. */
int interceptor_take(struct connection *connection, bool restricted);

/* Reports what the interceptor has said so far, and lets it end. */
void interceptor_finish(void);
