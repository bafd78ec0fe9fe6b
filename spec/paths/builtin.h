/* The paths that every policy treats specially. Each list ends in NULL, and goes into the man page. */
#pragma once

#include <stdbool.h>

/* Relative to the home folder. */
extern const char *const credential_stores[];
extern const char *const cache_folders[];     /* scratch space in a read-only home */
extern const char *const toolchain_folders[]; /* shown read-only */
extern const char *const package_caches[];    /* shown in a project's home, which keeps the writes */
extern const char *const home_startup_files[];
/* Likewise, but whoever grants the folder means its program to write them. */
extern const char *const home_program_settings[];

/* Absolute: shown read-only. */
extern const char *const system_folders[];
/* Each names a toolchain's folders, its libraries or the certificates that it trusts. */
extern const char *const toolchain_variables[];

/* The variables that move a folder of the home. A later row outranks an earlier one. */
struct home_variable {
	const char *name, *folder;
	bool written; /* the tools write there, so a project's home has its own */
};
extern const struct home_variable home_variables[];

/* Relative to each writable folder: a shell, an editor or an agent runs what these name. */
extern const char *const project_startup_files[];
/* In one of those, yet ordinary work. */
#define AGENT_CHECKOUTS ".claude/worktrees"
/* Relative to a checkout that has git hooks: hook managers run what these name. */
extern const char *const hook_manager_files[];

/* Absolute: what only root can read, and a grant to a run by root must not lay open in passing. */
extern const char *const root_secrets[];
