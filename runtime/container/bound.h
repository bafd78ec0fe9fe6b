/* Holds a request to the operator's ceiling. */
#pragma once

#include "spec/request/request.h"

/* Once every policy and flag is in: applies the present ceiling, in place of an earlier one, and checks the
 * whole. */
int request_bound(struct arena *arena, struct request *request, struct err *err);
