/* The ports that `hedgerow publish` has opened, or that were ours to choose. They close when the command
 * ends. */
#pragma once

#include "runtime/state/state.h"

#define PORTS_FILE "published"

/* SPEC is as for -p. */
int container_note_port(const struct state *state, const char *spec, struct err *err);
/* CHOSEN is as in struct network. */
int container_note_chosen(const struct state *state, const uint16_t *chosen, struct err *err);
/* The fixed ones of its creation, and then these. */
struct strlist container_ports(struct arena *arena, const struct state *state);
