/* Answers the sandbox's queries from the rules alone. No query goes any further. */
#pragma once

#include "netns/forwarder/connection.h"

/* Takes the gateway's UDP socket. Returns 0 or a negative errno. */
int dns_stub_start(int fd);

/* The stage of a client that came by TCP. */
void dns_stub_stage(struct connection *connection);
