/* Where connections come in: the gateway's ports, ports on the sandbox's loopback, and published ports. */
#pragma once

#include "netns/forwarder/forwarder.h"

/* Takes the published ports' sockets. */
int listeners_start(const struct published_ports *published, struct err *err);
/* Tells the user the outer ports that were ours to choose. */
void listeners_announce(void);
void listeners_close_published(void);

/* Takes FD. */
int listeners_add_gateway(int fd, struct err *err);

/* If the allow rule RULE grants a port of the host's loopback, opens the same one inside. */
int listeners_open_local(const char *rule, struct err *err);

/* Whether PLACE is the gateway's resolver or proxy. */
bool listeners_is_service(const struct address_port *place);
