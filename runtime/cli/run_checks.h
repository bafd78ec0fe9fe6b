/* What holds between the flags of run, once all are read. */
#pragma once

#include "runtime/cli/request_flags.h"

/* Refuses those that cannot go together, and fills in REQUEST's `flags`. */
int podman_flags_finish(struct arena *arena, const struct arguments *arguments, struct request *request,
			struct err *err);

/*
 * A client of Docker asks for root in order to make an account with the user's ids and change to it, where
 * one of podman adds keep-id. For a new container only: a later start may be under another name.
 */
void podman_flags_follow_docker(struct arena *arena, struct request *request);
