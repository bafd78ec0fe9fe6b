/* What the guard watches: the denials that a mount cannot hold, or may stop holding. */
#pragma once

#include "spec/paths/facts.h"

/* A path that two volumes show is listed once for each. */
struct watched_path {
	const char *path;  /* on the host */
	const char *inner; /* in the sandbox */
	const char
		*top; /* the host's name for the root of the mount that holds it; nothing above can change */
	const struct path_rule *rule;
	const char *target; /* for a link that must stay as it is: its text */
	bool present;	    /* a mount covers it at the start */
	bool writable;	    /* the command can write to the host's folder around it */
	bool hidden;	    /* otherwise it is read-only */
	bool socket;
	struct bytes content; /* what a hidden file shows */
};

struct guard_plan {
	VEC(struct watched_path) paths;
	const struct files_facts *files;
	bool nested; /* from a mount namespace of its own, the command can remove a mount point */
};
