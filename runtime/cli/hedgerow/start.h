/* Starting a stored container. */
#pragma once

#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/cli/request_flags.h"
#include "runtime/container/remember.h"

/* Makes the request of a recipe that has been loaded. */
int start_recall(struct arena *arena, struct memory *memory, struct request_options *options,
		 struct err *err);

/* Prints the word for it, or reports why not. Returns an exit status. */
int start_in_background(struct arena *arena, const struct chosen *chosen);
