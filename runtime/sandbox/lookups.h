/*
 * For `learn`: a seccomp listener on the calls that take a path. It only looks on. Every call continues, and
 * the command can change a path after it was read, so nothing may be enforced with it.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/msg.h"

enum {
	LOOKUPS_LISTENER = MSG_FIRST /* int: 0 with the descriptor, or the errno that the kernel gave */
};

enum lookup_aim {
	AIM_PROBE,
	AIM_READ,
	AIM_RUN,
	AIM_WRITE,
	AIM_CONNECT
};

struct lookup {
	uint64_t id;
	pid_t pid;
	enum lookup_aim aim;
	bool follows;	     /* a link in the last place */
	bool unreadable;     /* the process could not be looked into */
	int dir;	     /* the process's descriptor, or AT_FDCWD */
	char path[PATH_MAX]; /* empty if the call names none */
};

/* In the sandbox, before the exec: sends LOOKUPS_LISTENER on CHANNEL. */
int lookups_offer(int channel, struct err *err);

/* From Linux 6.6, has the caller and the listener take turns on one CPU, which is quicker. */
void lookups_hurry(int listener);

/* Takes the next call, which waits until lookups_continue. -ENOENT: it was interrupted. */
int lookups_next(int listener, struct lookup *lookup);
void lookups_continue(int listener, const struct lookup *lookup);
