/*
 * What exec needs in order to confine a process as run did. It holds the environment and the secrets, so it
 * is never stored: the supervisor hands it out of its memory, over a socket in the container's folder.
 */
#pragma once

#include <pthread.h>

#include "spec/compile/compile.h"

struct handoff {
	struct oci_config config; /* only `process` and `os` are handed over */
	struct strlist secrets, env_deny, cap_add, cap_drop;
	/* Three items for each credential that stays outside: its variable or "", its stand-in, and its
	 * value. */
	struct strlist stand_ins;
	struct output_policy output;
	bool quiet, native;
};

struct handoff_server {
	struct handoff handoff;
	int listener; /* -1 unless it runs */
	pthread_t thread;
};

/* Answers on a thread of its own. What SERVER's handoff points to must stay as it is until handoff_stop. */
int handoff_serve(struct handoff_server *server, int dir, struct err *err);
void handoff_stop(struct handoff_server *server);

/* The secrets and the stand-ins go in process_secrets. */
int handoff_fetch(struct arena *arena, int dir, struct handoff *handoff, struct err *err);
