/* Starts a policy's sandbox, and tries from inside it a write and a connection that must be refused. */
#pragma once

#include "spec/request/request.h"

/*
 * Both aim at things made for the purpose, a file and a listener on our own loopback, so nothing else is
 * touched even if the sandbox fails to refuse. Changes REQUEST. Returns 0 if both were refused.
 */
int check_trial(struct arena *arena, struct request *request, struct err *err);
