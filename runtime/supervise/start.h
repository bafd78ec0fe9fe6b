/* The one start sequence, shared by hedgerow's run and exec and hedgerow-oci's create, run and exec. */
#pragma once

#include "netns/broker/network.h"
#include "runtime/cgroup/cgroup.h"
#include "runtime/changes/guard/guard.h"
#include "runtime/sandbox/sandbox.h"

struct started;

struct start_options {
	struct launch launch;
	struct network_options
		network; /* `config` is NULL for none. With `dial_netns`, the config's path is not joined */
	const struct cgroup *cgroup;	/* the process joins it before it does anything; or NULL */
	const struct guard_plan *guard; /* or NULL */
	const struct record *record;	/* where the guard holds changes; in the same arena */

	/* Each may be NULL. */
	int (*spawned)(void *context, const struct sandbox *sandbox,
		       struct err *err); /* it has a pid: record it */
	/* While it makes its mounts, and we would only wait. With `network.controlled`, call network_control.
	 */
	int (*meanwhile)(void *context, const struct started *started, struct err *err);
	int (*mounted)(void *context, const struct sandbox *sandbox,
		       struct err *err); /* createRuntime hooks */
	void *context;
};

struct started {
	struct sandbox sandbox;
	struct network network;
	struct guard_link guard;
	pid_t tether; /* or 0 */
};

#define STARTED_INIT                                                                \
	{                                                                           \
		.sandbox = SANDBOX_INIT, .network.channel = -1, .guard.channel = -1 \
	}

/* Returns with the process confined, its program found and its network ready. A failure leaves no process. */
int start_prepare(const struct start_options *options, struct started *started, struct err *err);

/* Lets the program run, unless there is a start_listener. Without `init`, this reports a failed exec. */
int start_release(const struct start_options *options, struct started *started, struct err *err);

/* Kills what is left of what start_prepare made, and closes its descriptors. */
void start_abort(struct started *started);
