/* Following a container that another process supervises. */
#pragma once

#include "runtime/cli/hedgerow/container_choice.h"

struct attach_options {
	struct choice_options choice;
	bool no_stdin, no_sig_proxy;
};

/* Prints its output from now on, passes signals to it, and returns its exit status. */
int logs_attach(const struct invocation *call, const struct state *state,
		const struct attach_options *options);
