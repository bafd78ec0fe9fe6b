/* The processes of running containers, as /proc shows them. */
#pragma once

#include "base/file.h"
#include "runtime/state/state.h"

struct host_process {
	int pid, parent;
	char state;
	uint64_t cpu_ms, age_ms, rss; /* the time includes that of the children that it has reaped */
	uint64_t start_time;	      /* for process_find */
	uint64_t namespace;	      /* the inode of its pid namespace; 0 if it is closed to us */
};

struct host_processes VEC_OF(struct host_process);

/* All of the machine's, by pid. */
int processes_list(struct arena *arena, struct host_processes *all, struct err *err);
/* In a list that is by pid; or NULL. */
const struct host_process *processes_find(const struct host_processes *all, int pid);
/* The container's first process, its descendants, and what exec has put beside them. */
struct host_processes processes_of(struct arena *arena, const struct host_processes *all,
				   const struct state *state);

/* /proc/PID/NAME, or nothing. */
struct bytes process_file(struct arena *arena, int pid, const char *name);
/* What follows "KEY:" and its white space in that file, up to the line's end; or "". */
const char *process_field(struct arena *arena, int pid, const char *name, const char *key);
