/* -d: the work goes on in a background process, and the caller's own ends once it has started. */
#pragma once

#include "base/err.h"

/*
 * Forks, and returns a channel in the child only. The parent prints the word that detach_succeeded sends and
 * exits 0, or reports the failure. Until detach_leave the child can still write to the terminal and be
 * interrupted.
 */
int detach_begin(struct err *err);

/* Forks, and returns in the child only. The parent exits with the child's status, and is the one that signals
 * reach. */
int detach_from_signals(struct err *err);

/* Leaves the session and the caller's stdio. */
int detach_leave(struct err *err);
/* Makes stdin a pipe, and returns its other end, which does not block. */
int detach_open_stdin(struct err *err);

/* Each closes *CHANNEL, and does nothing if it is closed. */
int detach_succeeded(int *channel, const char *word, struct err *err);
void detach_failed(int *channel, const struct err *failure);
