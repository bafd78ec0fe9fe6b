/* Removing what is not in use. */
#pragma once

#include "runtime/cli/command.h"

struct prune_options {
	bool force, all, volumes;
	struct pairlist filters;
};

extern const struct flag prune_flags[];

/* Unless --force is given, asks whether WHAT may go. */
int prune_confirm(const struct invocation *call, const char *what);

/* Each prints what it removes. */
int prune_containers(const struct invocation *call);
int prune_volumes(const struct invocation *call);
