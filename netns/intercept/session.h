/* One connection, from the forwarder's message to its end, on a thread of its own. */
#pragma once

#include "netns/intercept/setup.h"

enum {
	SESSIONS_MAX = 1024
};

/* Takes both descriptors. */
void session_start(const struct setup *setup, const struct intercept_connection *connection, int client,
		   int server);
