/* On a machine that systemd runs, cgroups are its own unless it delegates them. We ask through busctl. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

/* Whether systemd may undo what others do in the v2 cgroup DIR. */
bool systemd_manages(const char *dir);

/*
 * Moves the calling process into a new delegated scope called NAME.scope, of the system's manager for root
 * and otherwise of the user's. SLICE may be NULL. The scope and all below it go away with their last process.
 */
int systemd_enter_scope(struct arena *arena, const char *slice, const char *name, struct err *err);
