/* A settings file without its secrets, comments and proxies. Pure: all that it needs of the host, it asks. */
#pragma once

#include "base/file.h"
#include "spec/settings/sources.h"

enum settings_variable {
	SETTINGS_UNSET,
	SETTINGS_WITHHELD,
	SETTINGS_ENTERS,
};

struct settings_host {
	const char *home;
	/*
	 * A setting names the absolute PATH, which is a glob if FORMAT is SETTINGS_SSH. Returns where the
	 * command finds it; for SETTINGS_MARKDOWN and SETTINGS_PLAIN, NULL if the host has no such file.
	 */
	const char *(*follow)(struct settings_host *host, const char *path, enum settings_format format);
	bool (*can_write)(struct settings_host *host, const char *path);
	enum settings_variable (*variable)(struct settings_host *host, const char *name);
	struct strlist warnings, notices; /* for each start, and for the first */
	bool signs_with_ssh;		  /* one of git's files said so */
	bool had_agent; /* some run in the project had --ssh-agent, and may still be going */
};

/*
 * TEXT, which a NUL follows, is the content of SOURCE->from, whose link-free path is REAL. Errors and
 * warnings name the file, and quote no value.
 */
int settings_filter(struct arena *arena, struct settings_host *host, const struct settings_source *source,
		    const char *real, struct bytes text, struct bytes *filtered, struct err *err);

/* Whether leaving out such a file could change where packages come from. TEXT is empty if it is unknown. */
bool settings_choose_packages(enum settings_format format, struct bytes text);
