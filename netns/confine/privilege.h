/* How the network's processes give up what the launcher had. */
#pragma once

#include <stdint.h>

#include "base/err.h"

/* The machine's root becomes a user who owns nothing and is in no sandbox. Capabilities stay, for set-up. */
int privilege_leave_root(struct err *err);

/* Drops every capability but those in the mask KEEP, for good, and hides the process's memory. */
int privilege_drop(uint32_t keep, struct err *err);
