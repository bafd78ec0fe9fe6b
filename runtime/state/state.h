/*
 * The state store of hedgerow and hedgerow-oci: ROOT/ID/state.json, in a folder where the caller may keep
 * more files. The file is replaced by rename, so a reader needs no lock; whoever changes it holds the
 * folder's lock.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "runtime/cgroup/cgroup.h"

enum {
	STATE_VERSION = 2,
	STATE_ID_MAX = 255,
};

enum state_status {
	STATE_CREATING,
	STATE_CREATED,
	STATE_RUNNING,
	STATE_PAUSED,
	STATE_STOPPED,
};

/* With the state's boot id, this names one process for good. A pid of 0 is none. */
struct state_process {
	int64_t pid;
	uint64_t start_time;
};

struct state {
	/* Set by state_create. */
	const char *id, *boot_id;
	uint64_t created_ns;	    /* since 1970, as are the other times */
	struct state_process owner; /* who created it; for `hedgerow run`, the supervisor */

	enum state_status status; /* as last saved; state_status gives the truth */
	struct state_process process;
	uint64_t started_ns, finished_ns;
	struct opt_int exit_code;
	struct cgroup cgroup;
	const char *bundle, *rootfs;
	struct pairlist annotations, labels;

	/* hedgerow's own containers only. Nothing here holds a secret's value. */
	const char *name, *image, *image_id, *error, *control_path, *workdir, *hostname, *user, *cidfile;
	const char *workspace;
	struct strlist command, env_names, publish, allow, deny;
	struct strlist mount_points; /* in an image, for commit to leave out */
	int64_t stop_signal;
	bool auto_remove, detached, tty, interactive, unconfined;
	bool startable;			      /* its creation is complete, and a later start can be tried */
	bool kept_unstarted;		      /* create made it */
	bool keep_id, checked, out_of_memory; /* `checked`: it has a health check */
	const char *restart, *network_mode, *log_driver;
	const char *review; /* the folder of the last start's record, if that was a review */
	uint64_t log_size;
	int64_t restart_limit, restarts;
	int64_t starts; /* all that were tried, the present one too */
	struct opt_int stop_timeout;
	const struct doc *details; /* more members for inspect, under Top, Config and HostConfig */

	/* Not stored. */
	const char *path; /* the folder, as ROOT was spelled */
	int dir;	  /* the folder, open; -1 in a list */
};

#define STATE_INIT        \
	{                 \
		.dir = -1 \
	}

/* Unlocks and closes the folder. The fields stay good. */
void state_close(struct state *state);
#define auto_state __attribute__((cleanup(state_close)))

/* Letters, digits and "_+-.", not starting with "." or "-". */
int state_check_id(const char *id, struct err *err);

/* Creates ROOT if need be and the folder, and saves STATE, whose `id` is set. Returns locked, or -EEXIST. */
int state_create(struct arena *arena, const char *root, struct state *state, struct err *err);

/* 36 characters, or NULL. */
const char *state_boot_id(void);

/* Makes this process, in this boot, the owner. */
int state_take_over(struct state *state, struct err *err);

/* Reads a state without the lock. -ENOENT says "container ID does not exist"; -EPROTO is a newer format. */
int state_open(struct arena *arena, const char *root, const char *id, struct state *state, struct err *err);

/* Waits for the lock and reads STATE afresh; -ENOENT if it was removed meanwhile. A fork shares the lock. */
int state_lock(struct arena *arena, struct state *state, struct err *err);
void state_unlock(const struct state *state);

int state_save(const struct state *state, struct err *err);

/* Removes the folder, state.json last, so that a kill midway leaves something to remove again. Needs only ID.
 */
int state_remove(const char *root, const char *id, struct err *err);

/* Removes the empty folders that a kill in the middle of state_create or state_remove leaves. */
int state_sweep(const char *root, struct err *err);

/* Oldest first. An absent ROOT is empty; an unreadable state is reported on stderr and passed over. */
struct states VEC_OF(struct state);
int state_list(struct arena *arena, const char *root, struct states *states, struct err *err);

/* Fills in PROCESS for a live PID. */
int state_note_process(struct state_process *process, pid_t pid, struct err *err);

/* A pidfd for one of STATE's processes, or -ESRCH if it has ended or the machine has restarted since. */
int state_find_process(const struct state *state, const struct state_process *process);

/* STOPPED once `process` is dead or, while still CREATING, once `owner` is. Otherwise as saved. */
enum state_status state_status(const struct state *state);
/* OCI's word for it. */
const char *state_status_name(enum state_status status);

uint64_t state_now(void);
/* RFC 3339 in UTC, with nanoseconds; 0 gives Go's zero time. */
const char *state_time_text(struct arena *arena, uint64_t ns);
