/* What survey_files learns of the host, for compile_paths and for explain. */
#pragma once

#include <time.h>

#include "base/file.h"
#include "spec/paths/pattern.h"
#include "spec/paths/view.h"
#include "spec/paths/volume.h"

/* A host file that the sandbox must see as the user's own. */
struct copied_file {
	const char *path;
	struct bytes content;
};

struct files_facts {
	const char *workspace; /* with an image, only where relative paths start */
	struct view view;
	struct volumes volumes; /* the outer ones first */
	const char *home;	/* link-free */
	const char *project;	/* the link-free folder that holds the project's home, or NULL */
	const char *state; /* with no project's home: the folder that takes a policy's `settings`; or NULL */
	struct pairlist moved;	/* the variables that lead there */
	const char *layers;	/* where writes to the host's caches stay; NULL: they vanish */
	bool one_overlay;	/* one of the whole home can serve every cache */
	const char *program;	/* the command, where the user's shell would find it; or NULL */
	struct pairlist unseen; /* paths that the command needs and lacks, each with its line */
	bool etc_overlay;	/* /etc can be the lower layer of an overlay */
	bool landlock;		/* it is to refuse the host's sockets, so the view hides none */
	const char *nss_folder; /* Chromium's, if its list of databases can be replaced; or NULL */
	VEC(struct copied_file) copies;
	struct strlist checkouts; /* writable folders in which the host's git may later run */
	struct strlist git_dirs;  /* writable git folders */
	const char *packed_refs;  /* of the repository whose linked worktree is the workspace; or NULL */
	struct pattern_state write_denials; /* the deny_write patterns */
	struct files_survey *survey;	    /* kept for `learn`; otherwise NULL */
	struct timespec began;
	/* For a checkpoint or a review. */
	struct strlist roots, root_git_dirs; /* what it holds, and the git folders among or above those */
	struct strlist host_runs;	     /* the protected paths in them */
	struct pattern_state root_denials;   /* in a review, all deny_write patterns */
	struct strlist warnings;
};

/* The overlay's work folder in FILES->layers for the cache at PATH, or for all if that is the home. */
const char *layer_work_folder(struct arena *arena, const struct files_facts *files, const char *path);
