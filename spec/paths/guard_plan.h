/* What the guard watches: the denials that a mount cannot hold, or may stop holding. */
#pragma once

#include "spec/paths/facts.h"

#define SHADOWS_FOLDER "/run/hedgerow-shadows"

/* A path that two volumes show is listed once for each. */
struct watched_path {
	const char *path;  /* on the host */
	const char *inner; /* in the sandbox */
	/* The root of the mount that holds it, on the host and inside. Nothing above can change. */
	const char *top, *inner_top;
	const struct path_rule *rule;
	const char *target; /* for a link that must stay as it is: its text */
	bool present;	    /* a mount covers it at the start */
	bool writable;	    /* the command can write to the host's folder around it */
	bool hidden;	    /* otherwise it is read-only */
	bool shadow;	    /* the guard alone protects it */
	bool socket;
	struct bytes content; /* what a hidden file shows */
};

struct guard_plan {
	VEC(struct watched_path) paths;
	const struct files_facts *files;
	const char *shadows; /* the sandbox's folder for them; NULL: read-only mounts stand in their place */
	struct strlist granted; /* protected by default, so the guards of other runs must be told */
	bool nested;		/* from a mount namespace of its own, the command can remove a mount point */
};
