/* Hosts share addresses. So a client's first message is held back until the hosts that it names are allowed.
 */
#pragma once

#include "netns/forwarder/connection.h"

/* Looks at what has arrived, and releases relay.up if it passes. False if it ended the connection. */
bool name_check(struct connection *connection);

void name_check_cancel(struct connection *connection);
