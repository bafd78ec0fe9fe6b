/* state.json to and from struct state. */
#pragma once

#include "runtime/state/state.h"
#include "spec/doc/doc.h"

/* NAME is for the message. */
int state_from_doc(struct arena *arena, const char *name, const struct doc *root, struct state *state,
		   struct err *err);
struct doc *state_to_doc(struct arena *arena, const struct state *state);
