/* A container's control groups: v1, hybrid or v2. */
#pragma once

#include <sys/types.h>

#include "spec/oci/config.h"

/* The zero value is no cgroup, and every call accepts it. */
struct cgroup {
	struct strlist dirs; /* absolute, one for each hierarchy; state stores them */
};

/*
 * For `hedgerow run`: a cgroup only if RESOURCES sets a limit. One that cannot be enforced is an error. On v2
 * the caller itself may move, to a leaf of its cgroup or to a new systemd scope, so call this before forking.
 */
int cgroup_for_limits(struct arena *arena, const struct oci_resources *resources, const char *id,
		      struct cgroup *cgroup, struct err *err);

/*
 * For a bundle, in two steps, so that the folders can be recorded before they exist. Hierarchies that we may
 * not write are left out, which is an error only if a limit needs one. With SYSTEMD, cgroupsPath is
 * "slice:prefix:name", and the caller moves into that scope, beside the container.
 */
int cgroup_choose(struct arena *arena, const struct oci_linux *os, const char *id, bool systemd,
		  struct cgroup *cgroup, struct err *err);
int cgroup_create(const struct cgroup *cgroup, const struct oci_resources *resources, struct err *err);

/* Sets the limits that RESOURCES names and keeps the others. Device rules are not touched. */
int cgroup_update(const struct cgroup *cgroup, const struct oci_resources *resources, struct err *err);

/*
 * Moving another process makes the kernel wait out an RCU grace period, some 15 ms. So cgroup_clone, which is
 * clone(2) with FLAGS, tries to have the child begin in the cgroup; cgroup_enter must follow, to make sure.
 */
pid_t cgroup_clone(const struct cgroup *cgroup, unsigned long flags);
int cgroup_enter(const struct cgroup *cgroup, pid_t pid, struct err *err);

/*
 * Where another process can join FIRST. That is CGROUP itself, unless the container runs a cgroup manager,
 * such as systemd: on v2 a cgroup that hands out controllers takes no process.
 */
int cgroup_beside(struct arena *arena, const struct cgroup *cgroup, pid_t first, struct cgroup *found,
		  struct err *err);

/* Waits a little for dying processes to leave. Folders that are gone already are no error. */
int cgroup_remove(const struct cgroup *cgroup, struct err *err);

struct pids VEC_OF(pid_t);

/* The processes in the cgroup and below it. */
int cgroup_pids(struct arena *arena, const struct cgroup *cgroup, struct pids *pids, struct err *err);
/* Signals all of them. SIGKILL also ends a frozen cgroup. */
int cgroup_signal(const struct cgroup *cgroup, int signal, struct err *err);

/* Returns once every process has stopped, or runs again. */
int cgroup_freeze(const struct cgroup *cgroup, bool frozen, struct err *err);

/* Whether the memory limit has killed a process. */
bool cgroup_ran_out_of_memory(const struct cgroup *cgroup);
