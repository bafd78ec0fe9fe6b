/* The messages between a launcher and its sandbox. Either side may send MSG_FAILED instead. */
#pragma once

#include <stdbool.h>

#include "base/msg.h"

enum sandbox_message {
	/* From the sandbox. */
	SANDBOX_PID = MSG_FIRST, /* pid_t: from the go-between that joined namespaces */
	SANDBOX_WANTS_SOURCE,	 /* size_t: the index of a bind mount that only the launcher can make */
	SANDBOX_INPUT,		 /* a descriptor: struct sandbox's `input` */
	SANDBOX_TERMINAL,	 /* a descriptor: the pty master */
	SANDBOX_WAITING,	 /* paused after the mounts, or ready to run the program */
	SANDBOX_RUNNING,	 /* from our pid 1: the program has started */
	SANDBOX_STOPPED,	 /* int: the signal that stopped the command */
	SANDBOX_EXITED,		 /* int: the exit status; no process of the command is left */

	/* From the launcher. */
	SANDBOX_MAPPED,	    /* pid_t: the child's pid on the host */
	SANDBOX_SOURCE,	    /* a descriptor: the detached mount that was asked for */
	SANDBOX_PROCEED,    /* the answer to SANDBOX_WAITING */
	SANDBOX_SIGNAL,	    /* struct signal_order */
	SANDBOX_FOREGROUND, /* give the command the terminal */
};

struct signal_order {
	int signal;
	bool whole_group;
};

/* The launcher's name for the other side, in messages. */
#define LAUNCHER "the launcher"
#define SANDBOX_PEER "the sandbox's first process"
