/*
 * What stands in for the gateway until one is needed: its address is local in the sandbox, where a socket
 * collects the queries. That takes no namespace and no link.
 */
#pragma once

#include "base/err.h"

/* Returns the socket, in the network namespace SANDBOX. */
int tripwire_lay(int sandbox, struct err *err);
/* Once the gateway answers. NETLINK is a socket in the sandbox. The queries so far can still be answered. */
void tripwire_lift(int netlink);
