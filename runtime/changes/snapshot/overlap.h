/* Nothing tells whose a change was, so a checkpoint also holds the work of the runs beside it. */
#pragma once

#include "runtime/changes/snapshot/run.h"

/* Stores in RUN's notes who else could write to its roots, from its start until now. */
int overlap_note(struct arena *arena, struct run *run, struct err *err);
