/*
 * A project is the real path of a workspace. Its folder, in the user's data, holds:
 *
 *   project       the format's version, a line break, and that path. Each run holds a shared lock on it
 *   home/         what the command has as $HOME
 *   state/        with another kind of home, the files of a policy's `settings`
 *   layers/N/     in upper/, what it wrote to the host's caches; one N for each run at a time
 *   mount-points  what was made in home/ only to mount on; each path ends in a NUL
 */
#pragma once

#include "base/vec.h"

enum {
	PROJECT_VERSION = 1
};

/* The folder that holds every project's. */
const char *projects_root(struct arena *arena);

/* Touches nothing. */
const char *project_folder(struct arena *arena, const char *workspace);

/* Returns a descriptor of the folder's "project" file, with WORKSPACE read from it. */
int project_open(struct arena *arena, const char *folder, const char **workspace, struct err *err);

/* As project_open, and first creates the folder if need be. */
int project_create(struct arena *arena, const char *workspace, struct err *err);
