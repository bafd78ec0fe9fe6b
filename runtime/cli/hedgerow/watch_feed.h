/* The events that one `hedgerow watch` is about: those of the past, and then each as it is written. */
#pragma once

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

/* The folder of the change that a "held" ENTRY is about; NULL once it is applied or discarded. */
const char *watch_held_folder(struct arena *arena, const struct journal_entry *entry);
