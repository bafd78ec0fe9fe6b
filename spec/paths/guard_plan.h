/* What the guard watches: the denials that a mount cannot hold, or may stop holding. */
#pragma once

#include "spec/paths/facts.h"

struct guarded_path {
	const char *path;
	const char *top; /* the root of the mount that holds it; nothing above that can change */
	const struct path_rule *rule;
	const char *target; /* for a link that must stay as it is: its text */
	bool present;	    /* a mount covers it at the start */
	bool writable;	    /* the command can write to the host's folder around it */
	bool hidden;	    /* otherwise it is read-only */
	bool socket;
	struct bytes content; /* what a hidden file shows */
};

struct guard_plan {
	VEC(struct guarded_path) paths; /* in path_order */
	const struct files_facts *files;
	bool nested; /* from a mount namespace of its own, the command can remove a mount point */
};

struct guard_plan *guard_plan_make(struct arena *arena, const struct files_facts *files, bool nested);

/* Notes that a bind shows CONTENT at PATH. */
void guard_plan_show(struct arena *arena, struct guard_plan *plan, const char *path, struct bytes content);
