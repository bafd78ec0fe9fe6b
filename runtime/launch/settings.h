/* Keeps the user's settings for git, ssh and the package managers in a project's home, less their secrets. */
#pragma once

#include <sys/types.h>

#include "spec/settings/carry.h"

/* A line on a path that settings lead to starts with that path, and then one of these. */
#define SETTINGS_NAMED_BY ", which "
#define SETTINGS_UNSEEN " is not in the sandbox; "

/* What this run's policy makes of a path on the host. */
enum settings_access {
	SETTINGS_HIDDEN,   /* the command does not see it, so it may get a filtered copy */
	SETTINGS_SHOWN,	   /* the command sees the host's own file there, read-only */
	SETTINGS_WRITABLE, /* in the workspace or a grant, so a command may have shaped it */
	SETTINGS_DENIED,   /* in the policy's own deny_read. The built-in list of stores does not count */
};

struct settings_job {
	const char *home; /* the real one, clean and absolute */
	const char *const *environ;
	int project;	  /* an open folder for our records, named settings.*, that no sandbox sees */
	int project_home; /* an open folder on the same mount, shown at `home` inside */
	/* Each start asks these a few times for each settings file, so they should do no I/O. */
	enum settings_access (*access)(const void *context, const char *clean_path);
	bool (*enters)(const void *context, const char *variable); /* with its value, or as a stand-in */
	const void *context;
	uid_t owner; /* of what is created in the project's home */
	gid_t group;
	bool ssh_agent;
	const struct carry *carry; /* NULL: git, ssh and the package managers */
	const char *name;	   /* with that: what tells its record from others */
};

/*
 * Call before each start. Runs hedgerow-settings only if something has changed since the last call. Fails if
 * a file that says where packages come from, or a tree of settings of `carry`, cannot be carried over.
 */
int settings_sync(struct arena *arena, const struct settings_job *job, struct strlist *warnings,
		  struct err *err);

/* After that: the host's files of certificates that the settings name. */
int settings_certificates(struct arena *arena, int project, struct strlist *paths, struct err *err);
