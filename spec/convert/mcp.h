/* An .mcp.json with only the servers that a policy names, the local ones each in a sandbox. */
#pragma once

#include "spec/doc/doc.h"

struct mcp_rewrite {
	const char *name; /* the file's, for messages */
	const struct doc *config;
	const struct strlist *kept;
	const char *program;	     /* hedgerow itself */
	const struct strlist *flags; /* for `run`: they name the policy */

	struct doc *result;
	struct strlist notes;
};

int mcp_rewrite(struct arena *arena, struct mcp_rewrite *rewrite, struct err *err);
