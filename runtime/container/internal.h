/* What this folder's files share. */
#pragma once

#include <signal.h>

#include "runtime/container/container.h"
#include "runtime/container/exec_context.h"
#include "runtime/container/health.h"
#include "runtime/container/store.h"
#include "runtime/state/log.h"

/*
 * The supervisor holds a record lock on this file and leaves the exit status in it. Unlike a pid, the lock
 * means the same in another pid namespace or on another machine that shares the home, and no fork inherits
 * it.
 */
#define EXIT_FILE "exit"

enum {
	STATUS_KILLED = 128 + SIGKILL
};

/* With VOLUMES, its anonymous ones go too. */
int container_erase(const struct state *state, bool volumes, struct err *err);
/* Returns 1 if the container is gone. LOCKED: the caller holds the folder's lock. */
int container_store_end(struct state *state, bool locked, struct err *err);

struct container_store {
	struct arena *arena;
	const struct request *request;
	const struct facts *facts;
	const struct plan *plan;
	const char *word; /* for the caller */
	bool plain, again, left, told_to_end;
	uint64_t pause_ms;
	struct memory memory;
	struct health_timer timer;
	const char *unreachable; /* why a plain run could not be stored */
	struct state state;
	int claim, caller; /* `caller` is the channel to the process that waits for a detached start */
	struct log_writer log;
	struct exec_context_server server;
};

/* The first plan gives the summary and the recipe. */
int container_describe_plan(struct container_store *store, const struct planner *planner, bool only_create,
			    struct err *err);
