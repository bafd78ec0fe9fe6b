/* Short names, by containers-registries.conf(5). skopeo reads the rest of that file, and takes no short name.
 */
#pragma once

#include "base/file.h"
#include "base/vec.h"

enum {
	REGISTRIES_MAX = 1 << 20
};

struct registries {
	struct strlist search;
	struct pairlist aliases; /* an empty value takes an alias back */
};

/* Adds a file's settings: its search list replaces the one so far. NAME is for messages. */
int registries_parse(struct arena *arena, const char *name, struct bytes text, struct registries *registries,
		     struct err *err);

/* The whole name to pull for TYPED. A short name that could be in several registries is an error. */
int registries_resolve(struct arena *arena, const struct registries *registries, const char *typed,
		       const char **whole, struct err *err);
