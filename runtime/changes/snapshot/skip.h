/* git's skip-worktree bit, with which no commit records a difference that we have made. */
#pragma once

#include "runtime/changes/snapshot/run.h"

/* In the host's index that lists PATH, if that is in a root. */
int skip_on_host(const struct run *run, const char *path, bool skipped, struct err *err);

/* In a review's copy, for each hidden file, which reads as empty there. */
int skip_hidden(const struct run *run, bool skipped, struct err *err);
