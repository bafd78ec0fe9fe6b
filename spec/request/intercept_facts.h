/* What survey_intercept learns, for compile_intercept. */
#pragma once

#include "base/file.h"
#include "spec/policy/policy.h"

/* A credential with hosts that is present, or would have to be. */
struct stand_in {
	const struct credential *credential;
	const char *text;
	const char *value;   /* in facts->secret_arena; NULL in a dry run that did not find it */
	const char *path;    /* a file's, with no link in it */
	const char *content; /* a file's: the text, with the real file's final newline */
};

struct intercept_facts {
	VEC(struct stand_in) stand_ins;
	struct strlist of_settings; /* the host's files of certificates that the user's settings name */

	/* Filled in by the interceptor, so not in a dry run. */
	struct bytes bundle, extra, java; /* as netns/intercept/launch.h describes them */
	struct strlist system_bundles;	  /* the sandbox's own trust stores, which the first replaces */
	struct strlist system_java;	  /* ... and those that `java` replaces */
};

/* The variables that name a whole trust store, and then node's, which names an addition. NULL ends the list.
 */
extern const char *const trust_variables[];
#define TRUST_EXTRA_VARIABLE "NODE_EXTRA_CA_CERTS"
