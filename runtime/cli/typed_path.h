/* A container can plant a link in its volume, where the user then has us read or write. */
#pragma once

#include "base/arena.h"
#include "base/err.h"

/* Refuses such a link. *REAL is link-free, or else TYPED itself: NULL, "-", or a path in /dev or /proc. */
int typed_path_resolve(struct arena *arena, const char *typed, const char **real, struct err *err);

static inline int typed_path_check(struct arena *arena, const char *typed, struct err *err)
{
	return typed_path_resolve(arena, typed, &typed, err);
}
