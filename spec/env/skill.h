/* What a SKILL.md declares in its YAML front matter. */
#pragma once

#include "base/file.h"
#include "base/vec.h"

/* A variable's name, or a credential file's path below HERMES_HOME. */
struct skill_need {
	const char *name, *origin;
	bool optional;
};

struct skill_needs VEC_OF(struct skill_need);

struct skills {
	struct skill_needs variables, files;
};

/* Adds to SKILLS. A file without front matter declares nothing. A path that is absolute or holds ".." fails.
 */
int skill_parse(struct arena *arena, const char *name, struct bytes text, struct skills *skills,
		struct err *err);
