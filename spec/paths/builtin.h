/* The paths that every policy treats specially. Each list ends in NULL; docs/files.md repeats them. */
#pragma once

/* Relative to the home folder. */
extern const char *const credential_stores[];
extern const char *const cache_folders[];
extern const char *const home_startup_files[];

/* Relative to each writable folder: a shell, an editor or an agent runs what these name. */
extern const char *const project_startup_files[];
/* Relative to a checkout that has git hooks: hook managers run what these name. */
extern const char *const hook_manager_files[];

/* Absolute: what only root can read, and a grant to a run by root must not lay open in passing. */
extern const char *const root_secrets[];
