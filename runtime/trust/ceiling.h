/* Reads the operator's ceiling. */
#pragma once

#include "spec/policy/ceiling.h"

/* *CEILING is NULL if there is none. One that cannot be read, or that others than root can change, is an
 * error. */
int ceiling_read(struct arena *arena, const struct policy **ceiling, struct err *err);
