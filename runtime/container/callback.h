/*
 * Lets the user's browser reach a login's callback port, only while the program listens on it.
 *
 * The kernel announces no new listener, so we have to look. We do so only while a login is likely: for a
 * minute after the program has used the folder of its login file, and from then on while there is no such
 * file.
 */
#pragma once

#include "runtime/supervise/start.h"
#include "spec/request/facts.h"
#include "spec/request/request.h"

/* Starts a process for each login that has such a port. It ends with the sandbox. DIR holds the control
 * socket. */
int callbacks_start(const struct request *request, const struct facts *facts, const struct started *started,
		    int dir, struct err *err);
