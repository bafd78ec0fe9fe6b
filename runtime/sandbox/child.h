/* The process that becomes the sandbox, and the steps that child.c runs in it. */
#pragma once

#include <linux/filter.h>

#include "base/err.h"
#include "runtime/sandbox/protocol.h"
#include "runtime/sandbox/sandbox.h"

struct open_mount {
	const char *destination;
	int fd;
};

struct child {
	const struct launch *launch;
	const struct oci_config *config; /* what it points to may be gone after step_forget */
	struct oci_process process;
	struct spawn_options options;
	struct sock_fprog filter; /* none if `len` is 0 */
	unsigned filter_flags;
	bool filter_early, filtered; /* all that we do after the wait is allowed; it is loaded */
	unsigned created, joined;    /* CLONE_NEW* */
	bool changes_user;	     /* launch_changes_user, as the launcher saw it */
	uid_t launcher_uid;
	gid_t launcher_gid;
	int channel;
	pid_t host_pid;
	struct arena arena;
	struct err *err;

	int root;	     /* the folder that becomes the root, and then the mount on it */
	int home_mounts;     /* the mount namespace to go back to, for a config with none of its own; or -1 */
	int host_proc;	     /* the launcher's /proc, which no mount of the config can shadow */
	int ruleset;	     /* Landlock's, until it is in force; or -1 */
	int terminal;	     /* the pty's slave, or -1 */
	const char *cgroups; /* /proc/self/cgroup, from before the cgroup namespace */
	VEC(struct open_mount) around; /* the binds that hold the last mount, the innermost last */
	VEC(int) sealed;	       /* mounts that turn read-only once every mount point exists */
	const char *program;
};

/* Sets everything up and runs the program; a failure goes to the launcher. */
_Noreturn void child_main(struct child *child);

/* Reports `err` to the launcher and exits. */
_Noreturn void child_fail(const struct child *child);

int step_stdio(struct child *child);
int step_protect_input(struct child *child);
int step_console(struct child *child);
int step_loopback(struct child *child);
int step_late_namespaces(struct child *child);
int step_kernel_settings(struct child *child);
int step_find_root(struct child *child);
int step_adopt_ids(struct child *child);
int step_mount_root(struct child *child);
int step_mounts(struct child *child);
int step_devices(struct child *child);
int step_masks(struct child *child);
int step_seal(struct child *child);
int step_pivot(struct child *child);
int step_labels(struct child *child);
int step_rlimits(struct child *child);
int step_credentials(struct child *child);
int step_find_program(struct child *child);

/* Gives up the capability that step_credentials keeps for loading a filter without no_new_privs. */
int credentials_settle(struct child *child);

/* Does nothing the second time. */
int program_load_filter(struct child *child);

/* Resets signals, loads the filter and runs the program, or the probe. Returns only on failure. */
int program_run(struct child *child);

/* Becomes our pid 1: starts the program as a child and follows it. */
_Noreturn void init_main(struct child *child);

/* namespaces.c */

/* Starts child_main, and sets the sandbox's pid and pidfd. */
int namespaces_spawn(struct child *child, struct sandbox *sandbox);

bool namespace_is_new(const struct oci_config *config, const char *type);

/*
 * Keeps PID's namespaces open in this process, its parent. The kernel shows nobody but root the namespaces of
 * a process that is not dumpable, so a launch that joins our pid 1 takes them from here.
 */
int namespaces_hold(pid_t pid, struct err *err);

/* devices.c */

/* An O_PATH descriptor for the host's null device, checked to be that. */
int device_open_null(struct err *err);
