/* Runs a bundle's hooks. */
#pragma once

#include "base/file.h"
#include "spec/oci/config.h"

struct hook_call {
	const char *stage;  /* such as "poststop", for messages */
	struct bytes state; /* the hook's stdin */
	const char *cwd;    /* or NULL */
	bool inherit_env;   /* a hook with no `env` gets ours */
};

/* Waits for the hook, or kills it at its timeout. The error quotes the end of its output. */
int hook_run(const struct oci_hook *hook, const struct hook_call *call, struct err *err);

/* Runs them in order, up to the first that fails. */
int hooks_run(const struct oci_hook_list *hooks, const struct hook_call *call, struct err *err);
