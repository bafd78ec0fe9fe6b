/* Runs hedgerow-unpack, which adds images to the store. Its libraries are too heavy for the launcher.
 */
#pragma once

#include "base/vec.h"

enum {
	HELPER_CHANNEL = 3 /* where the helper reports a failure */
};

/* Every string but `verb` may be NULL. */
struct helper_job {
	const char *verb;   /* pull, load, import or keep-id */
	const char *source; /* an image name, a path, "-", or an image's id */
	const char *name;   /* import: the name to give */
	struct strlist changes;
	const char *platform, *authfile, *cert_dir, *tls_verify;
	bool if_newer; /* pull: fetch no layer if the name already has the registry's image */
	bool quiet;    /* no progress */
};

/* The result goes to stdout, unless SILENT. */
int helper_run(const struct helper_job *job, bool silent, struct err *err);

/* For the helper: reads the job from its arguments. */
void helper_job_parse(struct arena *arena, char **words, struct helper_job *job);
