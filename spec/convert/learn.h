/* From the audit log of an open run to the rules that it needed. */
#pragma once

#include "spec/convert/text_set.h"
#include "spec/policy/policy.h"

enum {
	LEARNED_MAX = 10000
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
