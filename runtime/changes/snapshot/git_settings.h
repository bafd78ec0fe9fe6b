/* Which changes to git's settings could make the host's git run a program. */
#pragma once

#include "runtime/changes/snapshot/run.h"

/* False if NODE is no file that git would read. An absent one is empty. */
bool git_settings_parse(struct arena *arena, struct packs *store, const struct node *node, struct bytes *text,
			struct pairlist *settings);

/* The keys that gain or lose a value which is not known to be harmless; sorted. */
struct strlist git_settings_harmful(struct arena *arena, const struct pairlist *from,
				    const struct pairlist *to);

/* Whether there is such a key, or may be. */
bool git_settings_run(struct packs *store, const struct change *change);
