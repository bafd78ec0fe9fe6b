/* What holds between the flags of run, once all are read. */
#pragma once

#include "runtime/cli/request_flags.h"

/* Refuses those that cannot go together, and fills in REQUEST's `flags`. */
int podman_flags_finish(struct arena *arena, const struct arguments *arguments, struct request *request,
			struct err *err);
