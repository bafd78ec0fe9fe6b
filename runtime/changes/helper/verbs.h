/* The four commands, on one run. Each returns the exit status: 1 if something was left. */
#pragma once

#include "runtime/changes/helper/job.h"

int verb_diff(struct job *job, const char *format, int out);
int verb_apply(struct job *job);
int verb_undo(struct job *job, bool named);
/* A snapshot is dropped only if the user has NAMED its run. */
int verb_discard(struct job *job, bool named);
