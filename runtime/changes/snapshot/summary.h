/* A run's changes, judged, and the few lines that tell of them. */
#pragma once

#include "runtime/changes/snapshot/judge.h"

struct judged {
	struct change change;
	struct verdict verdict;
};

struct judged_list VEC_OF(struct judged);

/* From run->base to run->result. */
int summary_list(struct arena *arena, struct packs *store, const struct run *run, struct judged_list *list,
		 struct err *err);

/* PATH as the user would type it in the folder FROM. */
const char *summary_name(const char *from, const char *path);
/* The first few of NAMES, and how many more there are. */
const char *summary_few(struct arena *arena, const struct strlist *names);

/* Whether anything is worth keeping: git's refreshing of its index is not. */
bool summary_matters(const struct judged_list *list);
/* The ignored folders of a checkpoint in which the run added or removed a name. Deeper changes need a walk.
 */
struct strlist summary_touched(struct arena *arena, const struct run *run);
/* IGNORED has the ignored folders that are known to have been written to. */
void summary_say(struct arena *arena, const struct run *run, const struct judged_list *list,
		 const struct strlist *ignored);
