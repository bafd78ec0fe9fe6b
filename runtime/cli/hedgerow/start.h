/* Starting a stored container. */
#pragma once

#include "runtime/cli/hedgerow/container_choice.h"

/* Prints the word for it, or reports why not. Returns an exit status. */
int start_in_background(struct arena *arena, const struct chosen *chosen);
