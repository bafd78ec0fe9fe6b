/* The answering side of the forwarder's calls, which the broker and the socket maker share. */
#pragma once

#include "netns/wire/protocol.h"

/* Carries a call out. It may set *FD, which goes back with the answer. */
typedef int call_handler(void *context, uint32_t type, const struct address_port *place, int *fd,
			 struct err *err);

/* Reads and answers one call. Fails only if the channel does. */
int calls_answer(int channel, call_handler *handler, void *context);
