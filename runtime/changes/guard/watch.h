/*
 * Which guarded paths may have changed. An event counts for every path that has its name as a part, whatever
 * folder it came from. Each function accepts NULL.
 */
#pragma once

#include "runtime/changes/guard/guard_process.h"

enum {
	EVENTS_UNKNOWN = 1000 /* added to a count that may have missed some */
};

/* Watches every path, and counts each as changed. Without inotify, every path counts as changed each time. */
struct changes *changes_open(const struct guard_plan *plan, struct watched *watched);

/* Readable when there are events; -1 if the caller must poll. */
int changes_fd(const struct changes *changes);

/* Adds what has happened to each path's `events`. */
void changes_collect(struct changes *changes);

/* Watches the folders that now lead to plan->paths[INDEX]. */
void changes_watch(struct changes *changes, size_t index);

/* Counts whatever happens in the open FOLDER as a change of that path. */
void changes_watch_inside(struct changes *changes, size_t index, int folder);
