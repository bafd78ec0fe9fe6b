/* The process that exec starts: the container's first one, with what the flags change. */
#pragma once

#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/container/exec_context.h"
#include "runtime/state/state.h"

struct exec_options {
	struct choice_options choice;
	bool interactive, tty, detach;
	int preserve_fds;
	const char *workdir, *user;
	struct strlist env, env_files;
};

/* Changes EXEC's process, and adds to its secrets. */
int exec_process_prepare(struct arena *arena, const struct exec_options *options, const struct state *state,
			 struct exec_context *exec, struct err *err);
