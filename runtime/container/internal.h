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
	const char *word;     /* for the caller */
	const char *replaced; /* the id of the container whose name it shares until its program runs */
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

/* Stores a new container under a free name. Returns a descriptor that the supervisor holds to its end. */
int container_claim(struct arena *arena, struct state *state, struct container_store *store, struct err *err);
/* Whether the new container in STORE, which may be NULL, is to take NAMESAKE's place. If so, it notes that.
 */
bool container_will_replace(struct container_store *store, const struct state *namesake);
int container_remove_replaced(struct container_store *store, struct err *err);

/* The first plan gives the summary and the recipe. */
int container_describe_plan(struct container_store *store, const struct planner *planner, bool only_create,
			    struct err *err);
