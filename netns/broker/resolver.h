/* Looks names up with the host's resolver, each on a thread of its own, so that a slow one delays no other.
 */
#pragma once

#include "base/vec.h"

/* Reads one EVENT_RESOLVE, whose answer goes to the same CHANNEL. Fails only if the channel does. PINNED is
 * net_config's. */
int resolver_take_request(int channel, const struct pairlist *pinned);
