/* A container of hedgerow-oci, once it exists: its stored state, its hooks, its signals and its end. */
#pragma once

#include "runtime/state/state.h"
#include "spec/doc/doc.h"
#include "spec/oci/bundle.h"

/* In the state's folder. The config is a copy, since a change to the bundle must have no effect. */
#define OCI_STORED_CONFIG "config.json"
#define OCI_START_SOCKET "start.sock"

struct oci_runtime {
	const char *root;
	bool systemd_cgroup;
	void (*warn)(const struct err *err);
};

struct oci_container {
	struct arena *arena;
	const struct oci_runtime *runtime;
	struct state state;
	struct bundle bundle; /* once loaded */
};

#define OCI_CONTAINER_INIT          \
	{                           \
		.state = STATE_INIT \
	}

/* Unlocks it. */
void oci_close(struct oci_container *container);
#define auto_oci __attribute__((cleanup(oci_close)))

enum oci_access {
	OCI_STATE = 0,
	OCI_CONFIG = 1, /* load the stored config too */
	OCI_LOCK = 2,
};

/* ACCESS is a sum of the above. */
int oci_open(struct arena *arena, const struct oci_runtime *runtime, const char *id, unsigned access,
	     struct oci_container *container, struct err *err);

/* Fails, in the words that engines match, unless the status is one of ALLOWED: a sum of 1 << STATE_*. */
int oci_require(const struct oci_container *container, unsigned allowed, const char *action, struct err *err);
#define OCI_ALIVE (1U << STATE_CREATED | 1U << STATE_RUNNING | 1U << STATE_PAUSED)

/* Appends the specification's state object to PARENT, which may be NULL. */
struct doc *oci_describe(struct arena *arena, struct doc *parent, const struct state *state,
			 enum state_status status);

enum oci_stage {
	OCI_PRESTART,
	OCI_CREATE_RUNTIME,
	OCI_CREATE_CONTAINER,
	OCI_START_CONTAINER,
	OCI_POSTSTART,
	OCI_POSTSTOP,
};

/* A poststart or poststop hook that fails gives a warning, and the rest still run. */
int oci_run_hooks(const struct oci_container *container, enum oci_stage stage, struct err *err);

/* The processes of a living container: by its cgroup or, if it has none, by its pid namespace. */
int oci_pids(const struct oci_container *container, struct pids *pids, struct err *err);
int oci_signal(const struct oci_container *container, int signal, bool all, struct err *err);
int oci_set_paused(struct oci_container *container, bool paused, struct err *err);

/* Kills whatever still runs, removes the cgroup and the state, and runs the poststop hooks. Needs the lock.
 */
int oci_destroy(struct oci_container *container, struct err *err);

/* With FORCE, a container may be in any state: running, half made, or gone. */
int oci_delete(struct arena *arena, const struct oci_runtime *runtime, const char *id, bool force,
	       struct err *err);
