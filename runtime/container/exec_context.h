/*
 * What exec needs in order to confine a process as run did. It holds the environment and the secrets, so it
 * is never stored: the supervisor hands it out of its memory, over a socket in the container's folder.
 */
#pragma once

#include <pthread.h>

#include "spec/compile/compile.h"

struct exec_context {
	struct oci_config config; /* only `process` and `os` are sent */
	struct strlist secrets, env_deny, cap_add, cap_drop;
	/* Three items for each credential that stays outside: its variable or "", its stand-in, and its
	 * value. */
	struct strlist stand_ins;
	struct output_policy output;
	struct health_check health;
	bool quiet, native;
	bool renames_id; /* struct launch's; not sent */
	struct opt_uint
		profile; /* on the way only: the variant of our seccomp profile, in place of its rules */
	int ruleset;	 /* struct sandbox's */
};

struct exec_context_server {
	struct exec_context exec;
	int listener; /* or -1 */
	int input,
		terminal; /* for attach: the way to a detached command's stdin, and its pty; owned, or -1 */
	bool serving;
	pthread_t thread;
};

/* Callers wait from here on, until exec_context_serve. */
int exec_context_listen(struct exec_context_server *server, int dir, bool again, struct err *err);
/* Answers on a thread of its own. What SERVER's exec points to must stay as it is until exec_context_stop. */
int exec_context_serve(struct exec_context_server *server, struct err *err);
void exec_context_stop(struct exec_context_server *server);

/* The secrets and the stand-ins go in process_secrets. */
int exec_context_fetch(struct arena *arena, int dir, struct exec_context *exec, struct err *err);

/* Gives the server's `input` and `terminal`; the second may be -1. */
int exec_context_fetch_input(int dir, int *input, int *terminal, struct err *err);
/* Has the supervisor close its own `input`, so that the command sees the end once ours is closed. */
int exec_context_end_input(int dir, struct err *err);
