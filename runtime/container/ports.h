/* The ports that `hedgerow publish` has opened, or that were ours to choose. They close when the command
 * ends. */
#pragma once

#include "netns/forwarder/forwarder.h"
#include "runtime/state/state.h"

#define PORTS_FILE "published"

int container_note_ports(const struct state *state, const struct published_ports *ports, struct err *err);
/* The fixed ones of its creation, and then these. */
struct strlist container_ports(struct arena *arena, const struct state *state);
