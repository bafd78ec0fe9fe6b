/* What ps and inspect may say of a run. No text in it holds a secret. */
#pragma once

#include "runtime/state/recipe.h"
#include "runtime/state/state.h"
#include "spec/compile/compile.h"

void container_summarise(struct arena *arena, const struct request *request, const struct facts *facts,
			 const struct plan *plan, struct state *state);
/* What only a container that lasts has. The values of the image's and RECIPE's plain variables are shown. */
void container_detail(struct arena *arena, const struct request *request, const struct facts *facts,
		      const struct plan *plan, const struct recipe *recipe, struct state *state);
