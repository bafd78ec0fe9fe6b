/* The guard's own process. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/msg.h"
#include "spec/paths/guard_plan.h"

enum {
	GUARD_BEGIN = MSG_FIRST,
	GUARD_FINISH
};

/* What is known of one guarded path. */
struct watched {
	bool present, lapsed, told;
	unsigned events;      /* on any of its names, since it was last checked */
	int inner_watch;      /* on the empty folder that stands there, or 0 */
	uint64_t vacated_ms;  /* when it was seen to be gone, or 0 */
	ino_t restored_in;    /* its folder when its mount was last restored, or 0 */
	struct bytes trusted; /* git settings, as last known to come from the host; malloc'ed */
};

struct guard {
	const struct guard_plan *plan;
	struct watched *watched; /* one for each of plan->paths */
	const char *quarantine;
	int channel, sandbox;
	int inner_root; /* the sandbox's "/"; our own paths are the host's */
	bool orphaned;	/* the launcher is gone, so notices go to stderr */
	bool ended;	/* no process of the command is left */
	bool stopping;	/* the command must not go on */
	unsigned moved; /* paths quarantined so far */
	struct changes *changes;
};

/* USER_NS is -1 if we have power over MOUNT_NS already. */
_Noreturn void guard_run(struct guard *guard, int user_ns, int mount_ns);

void guard_tell(struct guard *guard, const char *format, ...) printf_like(2);

/* Whether PATH was made, moved or written since the run began. */
bool changed_in_run(const struct guard *guard, const char *path);

/* check.c: puts right whatever has happened to plan->paths[INDEX]. */
void guard_check(struct guard *guard, size_t index);
/* Before the command can have done much. */
void guard_check_first(struct guard *guard, size_t index);

/*
 * placeholder.c: whether what has appeared, open as ON_HOST, is an empty mount point of a nested sandbox.
 * That may stay while the command runs, and is removed afterwards.
 */
bool placeholder_settle(struct guard *guard, size_t index, int on_host);

/* screen.c and patterns.c, once the command has ended. */
void screen_repositories(struct guard *guard);
void screen_patterns(struct guard *guard);

/* quarantine.c: moves the link-free PATH away and tells the user, giving WHY. */
void quarantine(struct guard *guard, const char *path, const char *why);
/* Undoes a chmod by which the command closed the folder PATH, or one above it. */
void reopen_way(struct guard *guard, const char *path);
