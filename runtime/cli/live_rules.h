/* What the commands allow and deny share. */
#pragma once

#include "runtime/cli/command.h"

/* The call's words are a running sandbox's name, and then rules. */
int live_rules_command(const struct invocation *call, bool allow);
