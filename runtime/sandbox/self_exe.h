/* Keeps our program file out of a container's reach. */
#pragma once

#include "base/err.h"

/*
 * Runs this program again, with ARGV, from a read-only mount or a sealed copy, unless it does already. A
 * container that has the id of the file's owner, and outlives us, could otherwise write to it through
 * /proc/PID/exe.
 */
int self_exe_seal(char **argv, struct err *err);
