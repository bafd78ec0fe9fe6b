/* The forwarder's side of netns/intercept/handoff.h. */
#pragma once

#include "netns/forwarder/connection.h"

/* CHANNEL may be -1. Returns 0 or a negative errno, as the next does. */
int inspector_start(int channel);

/* Hands the connection's server to the inspector, which takes its place. */
int inspector_take(struct connection *connection, bool restricted);

/* Reports what the inspector has said so far, and lets it end. */
void inspector_finish(void);
