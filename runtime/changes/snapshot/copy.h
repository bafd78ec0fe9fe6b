/* A review's private copy, and the mounts that put it in the place of the host's folders. */
#pragma once

#include "runtime/changes/snapshot/run.h"
#include "spec/compile/compile.h"

/* Makes the copy from run->base. An ignored folder is copied if it is small; else it gets a layer. */
int copy_make(struct arena *arena, struct packs *store, const struct run *run, struct err *err);

/* The ignored folders of run->base that the command has written to. It needs both trees. */
int copy_list_written(struct arena *arena, const struct run *run, struct strlist *paths, struct err *err);

/* Turns a plan for the host's folders into one for the copy. The guard keeps only what is outside the roots.
 */
int copy_redirect(struct arena *arena, const struct run *run, struct plan *plan, struct err *err);
