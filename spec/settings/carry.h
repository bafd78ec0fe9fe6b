/* One item of a policy's `settings`: where its files are on this host, and where they go in this run. */
#pragma once

#include <regex.h>

#include "base/vec.h"

struct settings_item;

struct carry {
	const char *from, *to; /* the folder: on the host, and inside */
	const char *top;       /* inside, the folder that takes the copies: the home, or one in its place */
	const char *moved_by;  /* or NULL */
	struct strlist copy, show, keys, fixed; /* as in the policy */
	struct strlist projects;		/* the workspace, and the tops of its repository */
	struct strlist held;			/* folders of held changes, the newest first */
	struct strlist was;			/* pairs: a path on the host, and a name below `to` */
	struct strlist harmless;		/* as in the policy */
	const char *rank;			/* likewise, or NULL */
	const regex_t *lasting;			/* in the helper: `harmless` compiled, if there is any */
};

/* The folder that a tool would read ITEM from, with the variables ENVP. */
const char *carry_source(struct arena *arena, const struct settings_item *item, const char *home,
			 const char *const *envp);

/* Each member as NAME=VALUE words, and back. Other words are passed over. */
struct strlist carry_format(struct arena *arena, const struct carry *carry);
struct carry carry_parse(struct arena *arena, const char *const *words);
