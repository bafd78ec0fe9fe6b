/*
 * What one login of the user's yielded. A policy's login has at most one shared grant, which serves every
 * project; each other one serves only the project where it was made.
 *
 * A token's stand-in ends in a tag, which names the grant and the kind of token and outlasts a refresh. So
 * any stand-in that a run was ever given means the newest token.
 */
#pragma once

#include "spec/doc/doc.h"

#define TAG_MARK "hedgerow"

enum {
	TAG_DIGITS = 24 /* after the mark; one more character ends a tag */
};

enum token_kind {
	TOKEN_ACCESS,
	TOKEN_REFRESH,
	TOKEN_ID,
	TOKEN_KEY, /* an API key that the login minted */
	TOKEN_KINDS
};

/* "access_token", "refresh_token", "id_token" and "api_key". */
extern const char *const token_names[TOKEN_KINDS];

struct grant {
	const char *seed;    /* random; the stand-ins follow from it */
	const char *project; /* the workspace where it was made; "" if it was imported */
	uint64_t shared;     /* the store's generation from which it has served every project; or 0 */
	int64_t made;	     /* in seconds since 1970 */
	bool waits;	     /* it may be a stranger's, so no host gets it until the user accepts it */
	const char *tokens[TOKEN_KINDS];
	struct pairlist facts; /* what the server said that is no secret, by dotted path */
};

struct grants {
	uint64_t generation; /* how often the store has been written */
	const char *name;
	struct strlist hosts;
	VEC(struct grant) list; /* the oldest first */
};

/* NAME is for messages. */
int grants_parse(struct arena *arena, const char *name, struct bytes text, struct grants *grants,
		 struct err *err);
struct bytes grants_format(struct arena *arena, const struct grants *grants);

/* Or NULL. */
struct grant *grants_shared(const struct grants *grants);
/* The grant that serves PROJECT and whose token of that KIND the TEXT stands in for; or NULL. */
struct grant *grants_find(struct arena *arena, const struct grants *grants, const char *project,
			  enum token_kind kind, const char *text);
void grants_remove(struct grants *grants, const struct grant *grant);

bool grant_serves(const struct grant *grant, const char *project);
const char *grant_tag(struct arena *arena, const struct grant *grant, enum token_kind kind);
/* Of a token that GRANT has, and at least as long. A JWT keeps all but its signature. */
const char *grant_stand_in(struct arena *arena, const struct grant *grant, enum token_kind kind);

/* Adds the scalars in NODE, which may be NULL, and the claims of GRANT's JWTs. Known facts stay as they are.
 */
void grant_learn(struct arena *arena, struct grant *grant, const struct doc *node);
/* The first fact whose dotted path is NAME or ends in it; or NULL. */
const char *grant_fact(const struct grant *grant, const char *name);
/* For the user; or NULL. */
const char *grant_account(const struct grant *grant);

/* Whether TEXT could go into a header as a token. */
bool token_is_valid(const char *text);
