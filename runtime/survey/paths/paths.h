/* The parts of survey_files, each of which adds path rules; and the look-up of one path in the result. */
#pragma once

#include "base/mountinfo.h"
#include "runtime/hostfs/project.h"
#include "runtime/hostfs/resolve.h"
#include "runtime/survey/survey.h"
#include "spec/paths/facts.h"

struct path_verdict {
	const char *path;	 /* with links resolved */
	enum path_access access; /* see access_name */
	const char *rule_path, *origin;
	bool held; /* the command can write it, and the guard holds the change */
};

/* After survey_files: what the command can do at PATH, which may be relative to the cwd or start with "~". */
struct path_verdict files_explain(struct arena *arena, const struct facts *facts, const char *path);

struct files_survey {
	struct arena *arena;
	struct arena *draft; /* holds the view until the last update */
	const struct request *request;
	struct facts *facts;
	struct files_facts *files;
	bool dry;
	struct err *err;

	struct resolver resolver;
	const char *home; /* link-free */
	const char *
		account_home; /* in /etc/passwd, if $HOME names another; link-free unless the way is closed */
	bool home_idmap;      /* in a run by root: the home is root's, and can be idmapped */
	bool cache_left_out;
	struct strlist no_projects; /* folders that no run has had as its workspace */
	struct strlist relied_on;   /* paths that the workspace needs, and that only the user can grant */
	struct strlist stores;	    /* the credential stores that exist, link-free */
	struct path_rules rules;
	struct path_rules unread; /* the denials that fell on folders which cannot be listed */
	struct host_mounts mounts;
};

/* As resolve_path, with facts->needed taken as present. */
struct resolved files_resolve(struct files_survey *survey, const char *path);
/* Whether FOUND is absent, and we could make it. */
bool files_could_make(struct files_survey *survey, const struct resolved *found);
/* If so, adds it to facts->needed, and updates its kind. */
void files_wish_for(struct files_survey *survey, struct resolved *found, mode_t mode);

struct path_rule files_policy_rule(enum path_effect effect, const char *origin);
/* As files_add, for a path that the user named: one that no rule can apply to is an error. */
int files_add_named(struct files_survey *survey, const char *path, struct path_rule rule);
/* Adds RULE for wherever the absolute PATH leads, and rules for the links on the way. */
struct resolved files_add(struct files_survey *survey, const char *path, struct path_rule rule);
/* The same for a path that is resolved already. */
void files_add_found(struct files_survey *survey, const struct resolved *found, struct path_rule rule);
/* Adds only the rules for the links. */
struct resolved files_add_links(struct files_survey *survey, const char *path, const struct path_rule *rule);
/* Adds RULE for each of NAMES, which ends in NULL, below FOLDER. */
void files_add_each(struct files_survey *survey, const char *folder, const char *const *names,
		    struct path_rule rule);
/* A built-in protection. */
struct resolved files_protect(struct files_survey *survey, const char *path, const char *origin);

/* Adds the denial RULE for each other name under which the link-free PATH would be open. */
void files_deny_aliases(struct files_survey *survey, const char *path, struct path_rule rule);

/* Brings files->view up to date with the rules. The old one's places are freed. */
int files_update_view(struct files_survey *survey);
/* By the view as last updated. */
enum path_access files_access(const struct files_survey *survey, const char *path);

/* TEXT made absolute: "~" is the home folder, and a relative path starts at BASE. */
const char *files_expand(struct arena *arena, const struct facts *facts, const char *base, const char *text);

/* A bind whose source holds the link-free PATH, or NULL. */
const struct volume *files_volume_of(const struct files_survey *survey, const char *path);

/* Why the folder PATH cannot be an overlay's lower layer, or NULL. STACKED: it may be an overlay itself. */
const char *files_overlay_obstacle(struct files_survey *survey, const char *path, bool stacked);
/* The type of a file system at or below PATH that has no idmapped mounts, or NULL. */
const char *files_idmap_obstacle(const struct files_survey *survey, const char *path);

/* Whether PATH's file system can keep an overlay's writes. */
bool files_takes_upper_layer(const struct files_survey *survey, const char *path);

/* Under sudo, $HOME may be another account's. */
bool files_is_ours(const struct files_survey *survey, const char *path);
bool files_workspace_holds_home(const struct files_survey *survey);
/* Where a variable such as $XDG_CONFIG_HOME moves NAME, which is relative to the home; or NULL. */
const char *files_moved(struct files_survey *survey, const char *name);
/* The credential store that holds the link-free PATH, or NULL. */
const char *files_store_at(const struct files_survey *survey, const char *path);
/* Gives the sandbox the user's and the groups' names, and returns account_home. */
const char *files_survey_account(struct files_survey *survey);
void files_borrow_caches(struct files_survey *survey);

/* Whether the link-free folder PATH holds the things of many tools or projects, as a home or /srv does. */
bool files_is_shared(const struct files_survey *survey, const char *path);
/* That, or it holds the workspace. */
bool files_too_wide(const struct files_survey *survey, const char *path);
/* Whether a command, in this run or an earlier one, could have made the link-free PATH. */
bool files_may_be_planted(const struct files_survey *survey, const char *path);
/* Whether LINK lies in a folder that was some run's workspace, and leads out of it to TARGET. */
bool files_leaves_other_project(struct files_survey *survey, const char *link, const char *target);
/* Whether FOUND may be shown although no rule of the user's names it. */
bool files_may_show(struct files_survey *survey, const struct resolved *found);
/* Shows PATH read-only if it may be, and returns that. */
bool files_show_tool(struct files_survey *survey, const char *path, const char *origin);

/* Refuses a LINK that an earlier run may have made, on the way to something that is opened for this one. */
int files_check_link(struct files_survey *survey, const char *link, const char *origin);

/* The steps. */
int files_survey_system(struct files_survey *survey);
int files_find_workspace(struct files_survey *survey);
int files_survey_home(struct files_survey *survey);
int files_grant_volumes(struct files_survey *survey);
int files_survey_policy(struct files_survey *survey);
int files_check_grants(struct files_survey *survey);
/* With the finished view. */
int files_survey_ssh_agent(struct files_survey *survey);
int files_survey_projects(struct files_survey *survey);
/* That step, and then what a checkpoint or a review holds. */
int files_survey_roots(struct files_survey *survey);
int files_survey_toolchains(struct files_survey *survey);
int files_survey_state(struct files_survey *survey);
int files_survey_shown_settings(struct files_survey *survey);
int files_survey_tools(struct files_survey *survey);
int files_survey_dotfiles(struct files_survey *survey);
int files_survey_caches(struct files_survey *survey);
int files_survey_browser(struct files_survey *survey);
int files_survey_own(struct files_survey *survey);
int files_survey_name_cache(struct files_survey *survey);
int files_survey_aliases(struct files_survey *survey);
int files_survey_sockets(struct files_survey *survey);
int files_survey_root(struct files_survey *survey);
int files_check_ceiling(struct files_survey *survey);
int files_check_locked(struct files_survey *survey);
int files_place_volumes(struct files_survey *survey);
int files_survey_etc(struct files_survey *survey);
int files_note_command(struct files_survey *survey);
