/*
 * What entered a history during some run may be a command's, so it is distrusted until the host has had it.
 * "distrusted" in the user's DATA folder has an empty file named for each such object.
 */
#pragma once

#include "runtime/changes/history.h"

bool distrust_has(const char *data, struct git_id id);
void distrust_lift(const char *data, struct git_id id);

/*
 * The LINES for a search of all that was there before any run: the ids in TEXTS, which are refs, less the
 * distrusted ones. Runs that began before ours and are still going have not told of their gains yet, so what
 * was stored after their start is left out too.
 */
int distrust_tips(struct arena *arena, const char *data, const char *objects, const struct strlist *texts,
		  struct strlist *lines, struct err *err);

struct gains {
	const char *data;
	struct history history;
	struct strlist before, after; /* the texts of the refs */
	/* Whether a new file is the user's anyway. NULL: if `before` leads to it. */
	bool (*is_known)(void *context, const struct known_file *file);
	void *context;
};

/* Distrusts each file that the refs have gained or, if those cannot all be listed, the new refs. */
int distrust_gains(struct gains *gains, struct err *err);
