/* Creates the sandbox's first process in the namespaces that its config asks for. */
#pragma once

#include "runtime/sandbox/child.h"

/* Starts child_main, and sets the sandbox's pid and pidfd. */
int namespaces_spawn(struct child *child, struct sandbox *sandbox);

bool namespace_is_new(const struct oci_config *config, const char *type);

/*
 * Keeps PID's namespaces open in this process, its parent. The kernel shows nobody but root the namespaces of
 * a process that is not dumpable, so a launch that joins our pid 1 takes them from here.
 */
int namespaces_hold(pid_t pid, struct err *err);
