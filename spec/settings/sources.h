/* Where each tool looks for the user's settings, and where their copies go. */
#pragma once

#include "base/vec.h"

enum settings_format {
	SETTINGS_GIT,
	SETTINGS_SSH,
	SETTINGS_NPM,
	SETTINGS_YARN,
	SETTINGS_YAML,
	SETTINGS_PIP,
	SETTINGS_UV,
	SETTINGS_CARGO,
	SETTINGS_GO,
	SETTINGS_MAVEN,
	SETTINGS_PROPERTIES,
	SETTINGS_GRADLE,
	SETTINGS_PATTERNS, /* as in gitignore */
	SETTINGS_TEXT,
	SETTINGS_PUBLIC_KEYS,
	SETTINGS_KEY, /* either half of an ssh key; the copy is the public one, and ends in .pub */
	SETTINGS_CERTIFICATES,
	SETTINGS_PROGRAM,
	SETTINGS_RELEASE, /* a published program, which is copied as it is */
	/* Those of a policy's `settings`. */
	SETTINGS_JSON,
	SETTINGS_JSONC,
	SETTINGS_TOML,
	SETTINGS_MARKDOWN,
	SETTINGS_PLAIN,
	SETTINGS_SHOWN_FOLDER, /* never copied */
	SETTINGS_FORMATS
};

struct settings_source {
	enum settings_format format;
	const char *from, *to;	   /* absolute: on the host, and inside */
	const char *pattern;	   /* if set, those two are folders, and this glob picks the files */
	const char *unless;	   /* if this path exists, the tool does not read the source */
	const struct carry *carry; /* the item of `settings` that it comes by; or NULL */
};

struct settings_sources VEC_OF(struct settings_source);

/* The variables that move a tool's settings. Ends in NULL. */
extern const char *const settings_variables[];

/*
 * Whether NAME is one of those and leads out of HOME. It must not enter then, since the copy is at the tool's
 * default place.
 */
bool settings_variable_leaves_home(const char *name, const char *value, const char *home);

/* The value in ENVP, or NULL. */
const char *settings_getenv(const char *const *envp, const char *name);

/* ENTERING names those of settings_variables that the command gets. */
struct settings_sources settings_sources(struct arena *arena, const char *home, const char *const *envp,
					 const struct strlist *entering);
