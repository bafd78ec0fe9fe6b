/* Joining a container that another process supervises. */
#pragma once

#include "runtime/cli/hedgerow/container_choice.h"

struct attach_options {
	struct choice_options choice;
	bool no_stdin, no_sig_proxy;
	const char *detach_keys; /* empty for none; NULL for Ctrl-P Ctrl-Q */
};

/* Prints its output from now on, passes input and signals to it, and returns its exit status. */
int attach_to(const struct invocation *call, const struct state *state, const struct attach_options *options);
