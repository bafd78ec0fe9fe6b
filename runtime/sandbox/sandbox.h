/* Starts a process as an OCI config describes it. This is the launcher's side; child.c is the other. */
#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include "base/err.h"
#include "base/msg.h"
#include "spec/oci/bundle.h"

/* The sandbox takes this over from the launcher's terminal. */
struct tty_settings {
	struct termios modes;
	struct winsize size;
};

enum sandbox_phase {
	PHASE_MOUNTED,	/* before the pivot: createContainer hooks */
	PHASE_STARTING, /* confined, before the exec: startContainer hooks */
};

struct launch {
	const struct bundle *bundle;
	const struct oci_process *process; /* NULL: the config's */

	/* For exec: a pidfd of a running container's first process, whose namespaces are joined. The config
	 * is then in no withheld arena. Otherwise -1. */
	int join;
	int join_ruleset; /* that container's `ruleset` */
	bool renames_id;  /* that container has one id, which the process is to see as its own user's */

	int stdio[3];
	unsigned tty_mask; /* bit N: descriptor N is the new terminal. process.terminal means all three */
	bool tty;	   /* make a controlling terminal even if the mask is empty */
	bool background;   /* the command starts outside that terminal's foreground */
	const struct tty_settings *tty_settings; /* or NULL */
	const char *search_path; /* where to look for the program; NULL: the process's own PATH */
	int preserve_fds;	 /* this many descriptors after stderr reach the command */

	bool init;   /* our pid 1 runs above the command */
	bool tied;   /* the process dies with the launcher */
	bool native; /* compiled from a policy, so it behaves as a shell's child would */

	/*
	 * For OCI create: a listening SOCK_SEQPACKET socket. The process, once set up, waits for a connection
	 * in place of the launcher's word. On it comes MSG_FAILED, or the end once the program is running. Or
	 * -1.
	 */
	int start_listener;
	int lookups;   /* for `learn`: the channel for lookups_offer; or -1 */
	bool joinable; /* a later launch may join it, although our pid 1 is not dumpable */
	bool bare;     /* no sandbox at all: only the process's arguments, environment and folder count */

	/*
	 * These run in the child, and can use no withheld arena; each may be NULL. `probe` runs in place of
	 * the program and gives the exit status.
	 */
	int (*hook)(void *context, enum sandbox_phase phase, pid_t host_pid, struct err *err);
	int (*probe)(void *context);
	void *context;
};

#define LAUNCH_INIT                                                                                       \
	{                                                                                                 \
		.join = -1, .join_ruleset = -1, .stdio = { 0, 1, 2 }, .start_listener = -1, .lookups = -1 \
	}

struct sandbox {
	pid_t pid; /* a child of the caller */
	int pidfd, channel;
	bool own_network; /* its network namespace is new, or one that the config names; never ours */
	int terminal;	  /* the pty master, or -1 */
	int input;	  /* the read-only twin of a file on stdin, which has its own offset; or -1 */
	int ruleset;	  /* Landlock's, for the launches that join it; or -1 */
};

#define SANDBOX_INIT                                                                   \
	{                                                                              \
		.pidfd = -1, .channel = -1, .terminal = -1, .input = -1, .ruleset = -1 \
	}

static inline const struct oci_process *launch_process(const struct launch *launch)
{
	return launch->process ? launch->process : &launch->bundle->config.process;
}

/* Whether the process will run under another host uid than ours. */
bool launch_changes_user(const struct launch *launch);

struct cgroup;

struct spawn_options {
	bool own_network; /* a new network namespace, even where the config names one */
	bool pause;	  /* stop after the mounts, until sandbox_proceed */
	/* If set, stands in for clone(2), so that the process can begin in its cgroup. */
	pid_t (*clone)(const struct cgroup *cgroup, unsigned long flags);
	const struct cgroup *cgroup;
};

/* The calls come in this order. The caller has one thread. */
int sandbox_spawn(struct sandbox *sandbox, const struct launch *launch, struct spawn_options options,
		  struct err *err);
int sandbox_map(const struct sandbox *sandbox, const struct launch *launch, struct err *err);
/* Serves the child until it pauses or, the next time, until it is ready to run the program. */
int sandbox_await(struct sandbox *sandbox, const struct launch *launch, struct err *err);
int sandbox_proceed(const struct sandbox *sandbox, struct err *err);
int sandbox_release(const struct sandbox *sandbox, const struct launch *launch, struct err *err);

/* If the sandbox has reported a failure that is still unread, puts it in ERR. */
void sandbox_last_words(const struct sandbox *sandbox, struct err *err);

/* Kills and reaps the process, if there is one, and closes everything. */
void sandbox_destroy(struct sandbox *sandbox);

/* Opens the namespace of TYPE, as a config names it, of a running container whose first process is PIDFD. */
int sandbox_namespace(int pidfd, const char *type);

/* diagnose.c */

/* After a failed start: if such a refusal is the real cause, rewords ERR with that cause and its remedy. */
void diagnose_start(struct err *err);

/* Whether this process has room for the descriptors that keep a joinable sandbox's namespaces open. */
bool namespaces_can_hold(void);
/* Whoever is the last to let go of a mount namespace waits while the kernel takes it down. */
void namespaces_release(void);
