/* What survey_intercept learns, for compile_intercept. */
#pragma once

#include "base/file.h"
#include "spec/policy/policy.h"

struct host_command {
	const char *name;	  /* the credential's */
	struct strlist argv, env; /* the program is absolute; no words: there is no command */
	struct strlist files;	  /* those that it names, which are inputs of the run */
};

/* A credential with hosts that is present, or would have to be. */
struct stand_in {
	const struct credential *credential;
	const char *text;	     /* made by plan_stand_ins */
	const char *value;	     /* in facts->secret_arena; NULL in a dry run that did not find it */
	const char *path;	     /* a file's, with no link in it */
	bool newline;		     /* a file's real content ends in one */
	struct host_command command; /* plan_stand_ins takes the value from it */
};

struct login_facts {
	const struct login *login;
	bool has_key; /* a credential goes to one of its hosts, so the user may mean to have no login */
	int store;    /* open from plan_prepare_logins until the interceptor has it */
	/* With a callback port and a project's home: its first file there, and an inotify watch on that one's
	 * folder. */
	const char *file;
	int activity; /* or -1 */
};

struct intercept_facts {
	VEC(struct stand_in) stand_ins;
	VEC(struct login_facts) logins;
	struct strlist login_hosts; /* theirs and their endpoints' */
	struct strlist of_settings; /* the host's files of certificates that the user's settings name */

	/* Filled in by the interceptor, so not in a dry run. */
	struct bytes bundle, extra, java, nss; /* as netns/intercept/launch.h describes them */
	struct strlist system_bundles;	       /* the sandbox's own trust stores, which the first replaces */
	struct strlist system_java;	       /* ... and those that `java` replaces */
	const char *nss_folder;		       /* where Chromium looks for its list of databases; or NULL */
	bool nss_folder_is_new; /* the image lacks it, and Chromium must write there under any user */
};

#define TRUST_DIR "/run/hedgerow-ca"
#define NSS_FOLDER ".pki/nssdb" /* in the home */
#define NSS_LIST "pkcs11.txt"

/* The variables that name a whole trust store, and then node's, which names an addition. NULL ends the list.
 */
extern const char *const trust_variables[];
#define TRUST_EXTRA_VARIABLE "NODE_EXTRA_CA_CERTS"
