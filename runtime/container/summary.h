/* What ps and inspect may say of a run. No value of a variable is in it, and no secret in any other text. */
#pragma once

#include "runtime/state/state.h"
#include "spec/compile/compile.h"

void container_summarise(struct arena *arena, const struct request *request, const struct facts *facts,
			 const struct plan *plan, struct state *state);
