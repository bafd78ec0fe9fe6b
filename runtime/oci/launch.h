/* hedgerow-oci's ways of starting a process: create and start, run, and exec. All go through start.h. */
#pragma once

#include "runtime/oci/container.h"

/* How the process is delivered to the engine that asked for it. */
struct oci_delivery {
	const char *pid_file, *console_socket; /* or NULL */
	int preserve_fds;
	bool detach; /* otherwise we stay, relay its terminal and signals, and return its exit status */
};

/* Reads the bundle and claims the id. CONTAINER comes back locked, with no process yet. */
int oci_claim(struct arena *arena, const struct oci_runtime *runtime, const char *id, const char *bundle,
	      struct oci_container *container, struct err *err);

/*
 * After oci_claim. Detached, it leaves a process that waits for oci_start; otherwise it runs the program to
 * its end. A failure leaves nothing: no process, cgroup or state.
 */
int oci_create(struct oci_container *container, const struct oci_delivery *delivery, struct err *err);

/* These need the lock and the config. */
int oci_start(struct oci_container *container, struct err *err);
int oci_exec(struct oci_container *container, const struct oci_process *process,
	     const struct oci_delivery *delivery, struct err *err);
