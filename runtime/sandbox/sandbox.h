/* Starts a process as an OCI config describes it. This is the launcher's side; child.c is the other. */
#pragma once

#include <linux/filter.h>

#include "base/msg.h"
#include "spec/oci/bundle.h"

/* The sandbox takes this over from the launcher's terminal. */
struct tty_settings;

enum sandbox_phase {
	PHASE_MOUNTED,	/* before the pivot: createContainer hooks */
	PHASE_STARTING, /* confined, before the exec: startContainer hooks */
};

struct launch {
	const struct bundle *bundle;
	const struct oci_process *process; /* NULL: the config's */

	/* For exec: a pidfd of a running container's first process, whose namespaces are joined. Otherwise
	 * -1. */
	int join;

	int stdio[3];
	unsigned tty_mask; /* bit N: descriptor N is the new terminal. process.terminal means all three */
	bool tty;	   /* make a controlling terminal even if the mask is empty */
	bool background;   /* the command starts outside that terminal's foreground */
	const struct tty_settings *tty_settings; /* or NULL */
	int preserve_fds;			 /* this many descriptors after stderr reach the command */

	bool init;   /* our pid 1 runs above the command */
	bool tied;   /* the process dies with the launcher */
	bool native; /* compiled from a policy, so it inherits the launcher's umask and groups */

	/*
	 * For OCI create: a listening SOCK_SEQPACKET socket. The process, once set up, waits for a connection
	 * in place of the launcher's word. On it comes MSG_FAILED, or the end once the program is running. Or
	 * -1.
	 */
	int start_listener;

	struct arena *secret_arena; /* wiped in the child; or NULL */

	/* These run in the child; each may be NULL. `probe` runs in place of the program and gives the exit
	 * status. */
	int (*hook)(void *context, enum sandbox_phase phase, pid_t host_pid, struct err *err);
	int (*probe)(void *context);
	void *context;
};

#define LAUNCH_INIT                                                    \
	{                                                              \
		.join = -1, .stdio = { 0, 1, 2 }, .start_listener = -1 \
	}

struct sandbox {
	pid_t pid; /* a child of the caller */
	int pidfd, channel;
	int terminal; /* the pty master, or -1 */
};
