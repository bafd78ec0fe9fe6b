/* The policy files of a run. Each is an input, in the sense of runtime/trust/inputs.h. */
#pragma once

#include "spec/request/request.h"

/* One that the user names, with --policy. */
int policies_load_named(struct arena *arena, struct policy *policy, const char *path, struct err *err);

/* These append the paths of the files that they have loaded to PATHS. */

/* $HEDGEROW_POLICY, or else the one in the user's settings, if there is one. */
int policies_load_default(struct arena *arena, struct policy *policy, struct strlist *paths, struct err *err);
/* What a run without --policy starts from: that one, and then the project's. */
int policies_load_standing(struct arena *arena, struct policy *policy, struct strlist *paths,
			   struct err *err);

/* For a run that does not read the default policy, and must not be able to remove it either. */
void policies_protect_default(struct arena *arena, struct policy *policy);
