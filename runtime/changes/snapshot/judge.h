/* What a changed path means to the host. */
#pragma once

#include "runtime/changes/snapshot/run.h"

enum role {
	ROLE_FILE,     /* in no git folder */
	ROLE_OBJECT,   /* in a git folder's objects/ */
	ROLE_REF,      /* refs/ and packed-refs */
	ROLE_INDEX,    /* of a checkout */
	ROLE_SETTINGS, /* merged key by key */
	ROLE_STATE,    /* HEAD, logs and the rest that is known to run nothing */
	ROLE_OTHER,    /* anything else in a git folder */
};

struct verdict {
	enum role role;
	const char *repository; /* the innermost git folder, unless ROLE_FILE */
	const char *name;	/* the path in that */
	const char *protected;	/* the path at or above it that host tools run unasked; or NULL */
	bool runs;		/* it is protected, or the user's build or CI runs it */
	bool denied;		/* a review's policy lets nothing be written there */
};

/* It needs both of the run's trees. */
struct verdict judge(struct arena *arena, const struct run *run, const struct change *change);

/* Whether PATH is in a git folder, or is one. */
bool judge_in_git(const struct run *run, const char *path);
/* Whether the folder PATH is protected, or is known to hold what is. */
bool judge_holds_protected(const struct run *run, const char *path);

/* A pattern's parts as a text for notes.patterns. */
struct pattern_part;
const char *judge_pattern_text(struct arena *arena, const struct pattern_part *pattern);
