/* The parts of survey_files that know git. */
#pragma once

#include "runtime/survey/paths/paths.h"

struct git_survey {
	struct files_survey *survey;
	struct strlist granted; /* writable since the view was last updated */
	struct strlist seen;	/* git folders */
	struct pairlist global; /* the user's and the system's settings; read on first use */
	bool has_global;
};

/* Shows the repository that the workspace belongs to, and grants what a commit must write. It comes first. */
int git_survey_workspace(struct git_survey *git);

/* Protects what git runs from the repository whose checkout, or git folder, is the writable FOLDER. */
int git_survey_folder(struct git_survey *git, const char *folder);

/* The same for CHECKOUT alone, with its submodules and worktrees. */
int git_survey_checkout(struct git_survey *git, const char *checkout);

/* For the git folder DIR, which stays read-only: lets its settings and hooks have shadows all the same. */
void git_allow_shadows(struct files_survey *survey, const char *dir);

/* Protects the settings file at PATH and those that it includes, and appends their settings to CONFIG. */
int git_protect_config(struct files_survey *survey, const char *path, struct pairlist *config);

/* Protects the hooks of the git folder DIR, and the programs that CONFIG names. CHECKOUT is where git runs.
 */
int git_protect_programs(struct git_survey *git, const char *dir, const char *checkout,
			 const struct pairlist *config);
