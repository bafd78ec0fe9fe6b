/* Keeps our program file out of a container's reach. */
#pragma once

#include <stdbool.h>

#include "base/err.h"

/*
 * Runs this program again, with ARGV, from a read-only mount or a sealed copy, unless it does already. A
 * container that has the id of the file's owner, and outlives us, could otherwise write to it through
 * /proc/PID/exe.
 */
int self_exe_seal(char **argv, struct err *err);

/* Whether none of hedgerow's own containers can have such an id: we are not root, and only root can write it.
 */
bool self_exe_is_out_of_reach(void);
