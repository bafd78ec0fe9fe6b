/* The HTTP and SOCKS5 proxy at the gateway's address, for programs that are set up to use one. */
#pragma once

#include "netns/forwarder/connection.h"

/* The first stage. Either port takes either protocol. */
void proxy_stage(struct connection *connection);

/* How a client learns the outcome, by the entrance that it took. One that came directly is reset, or not. */

/* False if the client is gone, and the connection with it. */
bool proxy_answer_success(struct connection *connection);
/* These end the connection. The first also reports the decision. CODE is an errno. */
void proxy_answer_refusal(struct connection *connection, const struct decision *decision,
			  const struct question *question);
void proxy_answer_failure(struct connection *connection, int code, const char *why);
