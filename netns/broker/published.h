/* Opens the outer side of published ports. */
#pragma once

#include "netns/forwarder/forwarder.h"

/* A spec without an address listens on the loopback or, with EVERYWHERE, on every address. */
int published_open(struct arena *arena, const struct strlist *specs, bool everywhere,
		   struct published_ports *ports, struct err *err);
