/* The one fork. For a child that only runs another program, see process_spawn. */
#pragma once

#include <sys/types.h>

#include "base/msg.h"

enum {
	CHILD_OWN_SESSION = 1,
	CHILD_NULL_STDIO = 2, /* 0, 1 and 2 become /dev/null */
	CHILD_NO_STDIO = 4,   /* they are closed, unless `keep` has them */
	CHILD_ALL_FDS = 8,    /* nothing is closed: for a child that carries on in its parent's place */
};

struct child_options {
	const char *name; /* for the user: "cannot start NAME" */
	unsigned flags;
	const int *keep; /* what stays open, beside stdio and the channel; negative entries are passed over */
	size_t keep_count;
	const char *title; /* if set, the child begins with child_forget(title, needs) */
	const void *needs;
	unsigned long namespaces; /* CLONE_NEW* */
};

#define CHILD_KEEP(...) \
	.keep = (const int[]){ __VA_ARGS__ }, .keep_count = sizeof((const int[]){ __VA_ARGS__ }) / sizeof(int)

/*
 * Returns the pid, 0 in the child, or a negative errno. Unless CHANNEL is NULL, each side gets its end of a
 * msg_channel there. A child that cannot be set up does not return, and sends its MSG_FAILED.
 */
pid_t child_fork(const struct child_options *options, int *channel, struct err *err);

/* The bare system call, with clone's FLAGS, in a process of one thread. Returns -1 and sets errno on failure.
 */
pid_t child_clone(unsigned long flags);

/*
 * Gives up what the launcher knows: flags, policy, secrets and plan. These are in withheld arenas, so copy
 * out what is still needed first; or NEEDS may point into one arena, which stays. Unless TITLE is NULL, it
 * also overwrites the original arguments and the environment, and shows TITLE to ps.
 */
void child_forget(const char *title, const void *needs);

/*
 * Runs ERRAND in a child that shares our memory and descriptors, and waits for it. The child may enter
 * namespaces that it could not leave again, or begin in new ones (CLONE_NEW*). Returns its result, or a
 * negative errno.
 */
int child_errand(int (*errand)(void *context), void *context, int namespaces);

/* Has the kernel kill us when the parent at the other end of CHANNEL dies. Changing ids undoes this. */
int child_tie(int channel, struct err *err);

/* Exits with RESULT, or, if that is negative, sends ERR and exits with the status that ERR asks for. */
_Noreturn void child_exit(int channel, int result, const struct err *err);
