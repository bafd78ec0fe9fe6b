/* hedgerow's own files, which no command may change: its state, the audit log, and whatever shapes the next
 * run. A run on the host's files and the volumes of an image both guard this one list. */
#pragma once

#include "runtime/hostfs/resolve.h"
#include "runtime/survey/survey.h"

enum own_kind {
	OWN_FOLDER,	     /* of this launcher's state */
	OWN_OPTIONAL_FOLDER, /* of state that this launcher may never write */
	OWN_AUDIT_LOG,
	OWN_SECRET, /* an input that holds a value which stays outside */
	OWN_POLICY,
	OWN_INPUT,
};

struct own_path {
	enum own_kind kind;
	const char *path; /* absolute */
	const char *what; /* for messages */
};

struct own_paths VEC_OF(struct own_path);

/* ACCOUNT_HOME is from own_account_home. */
struct own_paths own_paths_list(struct arena *arena, const struct request *request, const struct facts *facts,
				const char *account_home);

/* The home folder in /etc/passwd, if $HOME names another; or NULL. Link-free unless the way is closed. */
const char *own_account_home(struct resolver *resolver, const struct facts *facts);
