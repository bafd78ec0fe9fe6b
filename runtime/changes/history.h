/* The files that commits have at some paths. A command can write to the objects, so hedgerow-history verifies
 * each. */
#pragma once

#include <stdio.h>

#include "base/vec.h"
#include "spec/git/hash.h"

struct history {
	const char *program, *objects;
	struct strlist names; /* what is searched for */
	FILE *stream;	      /* being read, or NULL */
	pid_t helper;
};

struct known_file {
	const char *name;
	mode_t mode;
	struct git_id id;
	bool stored; /* in the repository's history */
};

/* MODE and LINES are hedgerow-history's own. After a failure, the history is empty. */
int history_begin(struct history *history, const char *mode, const struct strlist *lines, struct err *err);
/* Ends the history if there is none. A file with no mode says that the list is whole. */
bool history_next(struct arena *arena, struct history *history, struct known_file *file);
void history_end(struct history *history);

/* The content of the file ID; no data if it cannot be had. */
struct bytes history_blob(struct arena *arena, const struct history *history, struct git_id id);
