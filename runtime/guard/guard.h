/* Watches the protected paths that no mount can hold, in a process that outlasts a killed launcher. */
#pragma once

#include "spec/compile/compile.h"

struct guard {
	pid_t pid;
	int channel; /* carries MSG_NOTICE lines; -1: nothing to guard */
};

/* Before the command starts; the caller has one thread. SANDBOX is a pidfd of its pid 1. PLAN may be NULL. */
int guard_start(struct guard *guard, const struct guard_plan *plan, int sandbox, struct err *err);

/*
 * Once no process of the command is left. The caller then reads `channel` to its end, which comes as soon as
 * the last sweep is done. An end before this call means that the guard died: the caller kills the sandbox
 * first.
 */
void guard_finish(struct guard *guard);
