/*
 * Finds a connection its server: decides on the target, resolves it, checks each address, and dials those
 * that pass. With an upstream proxy it dials that in their place, and asks for the target by name.
 */
#pragma once

#include "netns/forwarder/connection.h"
#include "netns/forwarder/forwarder.h"

void outbound_init(const struct proxies *proxies);

/* For a connection whose target is set. */
void outbound_start(struct connection *connection);
/* For a published port: the server is whatever listens on the target's port inside. */
void outbound_start_inward(struct connection *connection);

void outbound_time_out(struct connection *connection);
void outbound_cancel(struct connection *connection);
