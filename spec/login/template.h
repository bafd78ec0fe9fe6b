/*
 * A program's login file, as the policy describes it: a JSON object in which the string "$NAME" stands for a
 * token or a fact, and ["$NAME"] for a fact's words. Other projects get only this, filled in from what the
 * server said, and never a byte of a file that a sandbox wrote.
 */
#pragma once

#include "spec/login/grant.h"

/*
 * With stand-ins for tokens, and null for unknown facts. A top-level member that names a token which GRANT
 * lacks is left out. NULL if none remains.
 */
struct doc *template_fill(struct arena *arena, const struct doc *template, const struct grant *grant);

/* Adds to GRANT what FILE has where TEMPLATE has its names. FILE may be NULL. Returns whether it has a token.
 */
bool template_read(struct arena *arena, const struct doc *template, const struct doc *file,
		   struct grant *grant);

/* FILE, which may be NULL, with the members of FILLED, which may too, in place of those that TEMPLATE has. */
struct doc *template_merge(struct arena *arena, const struct doc *template, const struct doc *file,
			   const struct doc *filled);
