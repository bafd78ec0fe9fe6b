/* From the audit log of an open run to the rules that it needed. */
#pragma once

#include "spec/convert/text_set.h"
#include "spec/policy/policy.h"

enum {
	LEARNED_MAX = 10000,
	SIGHTINGS_MAX = 10000, /* paths that one run missed */
	LEARNED_PATHS_MAX = 200
};

/* Start from { arena }. Memory grows with the hosts, not with the log. */
struct lesson {
	struct arena *arena;
	struct text_set dialled, refused; /* HOST:PORT */
	struct text_set served, failed;	  /* HOST:PORT, by how a connection that was dialled ended */
	struct text_set looked_up, tried; /* names; the second, those that were dialled or refused */

	/* The result. */
	struct strlist rules;
	struct strlist unreached; /* every dial failed, so the run did without them */
	struct strlist
		guessed; /* never dialled, but they need a rule to resolve; `rules` gives them port 443 */
};

/* Why a path that the command missed is listed, and not granted. */
enum withheld {
	WITHHELD_NONE,
	WITHHELD_STORE,
	WITHHELD_PERSONAL,
	WITHHELD_HOLDER,
	WITHHELD_SHARED,
	WITHHELD_DENIED,
	WITHHELD_LINK,
	WITHHELD_ODD,
	WITHHELD_TOO_MANY,
	WITHHELD_SOCKET, /* these two hold flags, not paths */
	WITHHELD_WRITTEN,
	WITHHELD_KINDS
};

/* Start from { arena }. */
struct path_lesson {
	struct arena *arena;
	struct strlist reads; /* for allow_read */
	struct strlist withheld[WITHHELD_KINDS];
	const char *gap; /* why paths may be lacking, or NULL */
};

/* Whether a file or folder of this NAME is likely to hold a secret. */
bool learn_name_is_private(const char *name);

/* Takes one line of the log. */
int lesson_read(struct lesson *lesson, struct bytes line, struct err *err);

/* Works out the rules that POLICY lacks, sorted. */
int lesson_finish(struct lesson *lesson, const struct policy *policy, struct err *err);

/* Adds ITEMS to the list under the dotted KEY of the policy TEXT, but for those that it has. */
int learn_add_items(struct arena *arena, const char *name, struct bytes *text, const char *key,
		    const struct strlist *items, struct err *err);

/* Sets the single-valued KEY. One that TEXT sets to something else is an error. */
int learn_set(struct arena *arena, const char *name, struct bytes *text, const char *key, const char *value,
	      struct err *err);
