/* A container can plant a link in its volume, where the user then copies, saves or builds. */
#pragma once

#include "runtime/cli/command.h"

/* Refuses such a link. *REAL is link-free, or else TYPED itself: NULL, "-", or a path in /dev or /proc. */
int typed_path_resolve(const struct invocation *call, const char *typed, const char **real);

static inline int typed_path_check(const struct invocation *call, const char *typed)
{
	return typed_path_resolve(call, typed, &typed);
}
