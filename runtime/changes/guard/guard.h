/* Watches the protected paths that no mount can hold, in a process that outlasts a killed launcher. */
#pragma once

#include "runtime/changes/record.h"
#include "spec/compile/compile.h"

struct guard_link {
	pid_t pid;   /* a child of the caller that is slow to end, so nobody waits for it */
	int channel; /* carries MSG_NOTICE lines; -1: nothing to guard */
};

/*
 * As soon as the sandbox's first process has its namespaces, and while it is still dumpable. PIDFD names the
 * same process as PID. The caller has one thread. PLAN may be NULL. Of the withheld arenas the guard keeps
 * only the one that holds PLAN, so nothing that it reads may point into the request.
 */
int guard_start(struct guard_link *guard, const struct guard_plan *plan, const struct record *record,
		pid_t pid, int pidfd, struct err *err);

/* Once every mount is made, and before the command starts. It does not wait. */
int guard_begin(struct guard_link *guard, struct err *err);
/* Waits until the shadows are in place. */
int guard_ready(struct guard_link *guard, struct err *err);

/*
 * Once no process of the command is left. The caller then reads `channel` to its end, which comes as soon as
 * the last sweep is done. An end before this call means that the guard died or gave up: the caller kills the
 * sandbox first. If the caller closes `channel` or dies, the guard kills the sandbox and sweeps all the same.
 */
void guard_finish(struct guard_link *guard);
