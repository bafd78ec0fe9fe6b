/* The socket for live rules. The broker checks who calls, and the forwarder hears them. */
#pragma once

#include <sys/types.h>

#include "base/err.h"

struct control_socket {
	int listener;
	uid_t owner;
};

int control_socket_open(struct control_socket *control, const char *path, struct err *err);

/* Accepts one client. The owner's goes to FORWARDER as an EVENT_CONTROL, unless it is in a sandbox. */
void control_socket_admit(const struct control_socket *control, int forwarder);
