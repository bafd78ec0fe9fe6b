/* Sockets as the network makes them: non-blocking and close-on-exec. Failures are a negative errno. */
#pragma once

#include <sys/socket.h>

#include "netns/wire/protocol.h"

int socket_option(int fd, int level, int name, int value);

/* For TCP to or at ADDRESS, without Nagle's delay, and with urgent bytes kept in the stream. */
int socket_stream(const struct address *address);

/* What it accepts inherits its options. An IPv6 listener takes no IPv4. */
int socket_listen(int fd, const struct address_port *place);
