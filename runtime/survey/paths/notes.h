/* What the lines before a run and `learn` after it both need to know of a path that the command lacks. */
#pragma once

#include "runtime/survey/paths/paths.h"

enum {
	WORDS_MAX = 256 /* that are looked up */
};

/* Whether the host has FOUND, and the command finds something else there or nothing. */
bool files_is_missed(struct files_survey *survey, const struct resolved *found);

/* Whether the policy hides the link-free PATH, or it is one of hedgerow's own. */
bool files_is_denied(const struct files_survey *survey, const char *path);

/* Whether the clean PATH is where tools keep a user's settings and state, as under a dot-name in the home. */
bool files_is_personal(struct files_survey *survey, const char *path);

/* The name to grant for PATH, which led to FOUND: one that keeps its links, where it can. */
const char *files_name_for(struct files_survey *survey, const char *path, const struct resolved *found);

/* A path rule that matches PATH alone. */
const char *files_as_rule(struct arena *arena, const char *path);

/* "--allow-KIND PATH", as a shell would read it back. */
const char *files_flag_for(struct arena *arena, const char *kind, const char *path);

/* These add a line to files->unseen, if the absolute PATH needs one. */
void files_note_unseen(struct files_survey *survey, const char *path);
/* WANTED_OUTSIDE: even a new file in a shared folder, such as the home, is meant for the host. */
void files_note_write(struct files_survey *survey, const char *path, bool wanted_outside);
void files_note_arguments(struct files_survey *survey);
