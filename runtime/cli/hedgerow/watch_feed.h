/* The events that one `hedgerow watch` is about: those of the past, and then each as it is written. */
#pragma once

#include <sys/stat.h>

#include "runtime/changes/held.h"
#include "runtime/state/journal.h"

struct journal_entries VEC_OF(struct journal_entry);

struct watch_feed {
	const char *run;    /* the start of an id; or NULL for */
	const char *folder; /* the runs whose workspace holds this */
	int changes;	    /* readable when there may be more */
	int dir, file;
};

/* Gives the past of `run`; or else that of the live runs and the last one, and the changes that are still
 * held. */
int watch_feed_open(struct arena *arena, struct watch_feed *feed, struct journal_entries *past,
		    struct err *err);
int watch_feed_read(struct arena *arena, struct watch_feed *feed, struct journal_entries *fresh,
		    struct err *err);

/* 1 if the change of a "held" ENTRY still is, and 0 if not. ABOUT differs for each version of it. */
int watch_find_held(const struct journal_entry *entry, struct stat *about, struct err *err);
