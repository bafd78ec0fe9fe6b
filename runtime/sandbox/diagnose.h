/* Tells apart the ways in which a machine refuses user namespaces. */
#pragma once

#include "base/err.h"

/* After a failed start: if such a refusal is the real cause, rewords ERR with that cause and its remedy. */
void diagnose_start(struct err *err);
