/* What the filters of a policy's `settings` share. They know no tool, so they go by names and shapes. */
#pragma once

#include "spec/settings/judge.h"

/* TEXT with FILLER in place of each secret, or TEXT itself. In PROSE, an example or a name in code is none.
 */
const char *scrub_text(struct arena *arena, const char *text, const char *filler, bool prose);

/* Says that WHAT in this file has lost a secret, which the variable NAME could hold. */
void scrub_tell(struct filter *filter, const char *what, const char *name);

/* How the copy must spell PATH, for the command to find that file. With RELATIVE, it may start beside this
 * one. */
const char *scrub_follow(struct filter *filter, const char *path, enum settings_format format, bool relative);
