/* Runs hedgerow-unpack, which reads and writes tar files. Its libraries are too heavy for the launcher. */
#pragma once

#include "base/file.h"
#include "base/vec.h"

enum {
	HELPER_CHANNEL = 3, /* where the helper reports a failure */
	HELPER_FROM = 4,    /* each of these two is a struct doorway */
	HELPER_TO = 6,
};

/* Every string but `verb` and `source` may be NULL. */
struct helper_job {
	const char *verb; /* see the table in unpack/main.c */
	const char
		*source; /* a whole image name, an id, or a path: load and import get that open, as input */
	const char *target;   /* the path to write; for save and export it has no link */
	struct strlist names; /* the whole names to give; for save, the images */
	bool quiet;	      /* no progress */

	/* import, commit */
	struct strlist changes;
	const char *author, *message;

	const char *format; /* save, diff */

	/* pull */
	const char *platform, *os, *arch, *variant, *authfile, *cert_dir, *tls_verify, *signature_policy;
	const char *proxy; /* in place of our own variables'. It may hold a login, so it is no argument */
	bool if_newer;	   /* fetch no layer if the name already has the registry's image */

	/* commit, export, diff, copy */
	const char *owner;	     /* the container's UID:GID */
	struct strlist mount_points; /* the container's */
	const char *from, *to;	     /* copy: the names of the containers that `source` and `target` are in */
	struct strlist folders;	     /* copy: where `source` and `target` start, if they are relative */
	const char *real;	     /* copy: where the host's path must lead; NULL for a stream */
	struct strlist fleeting;     /* copy: the device numbers of `to` that end with the copy */
	bool overwrite, keep_id;
};

/* A mounted container's mount and user namespaces. */
struct doorway {
	int mounts, users;
};

/* -1 gives /dev/null. */
struct helper_fds {
	int in, out;
	struct doorway from, to;
};

/* The result goes to stdout, unless SILENT. */
int helper_run(const struct helper_job *job, bool silent, struct err *err);
int helper_run_with(const struct helper_job *job, struct helper_fds given, struct err *err);

/* Collects at most LIMIT bytes of the result. */
int helper_capture(struct arena *arena, const struct helper_job *job, int in, size_t limit, struct bytes *out,
		   struct err *err);

/* For the helper: copies the job from its arguments, which a confined worker wipes. */
void helper_job_parse(struct arena *arena, char **words, struct helper_job *job);
