/* From a request to a plan: fetch, survey, prepare, compile. Only the first and third change the host. */
#pragma once

#include "runtime/changes/record.h"
#include "runtime/launch/settings.h"
#include "runtime/survey/survey.h"
#include "spec/compile/compile.h"

enum plan_aim {
	PLAN_TO_SHOW,	/* nothing is changed */
	PLAN_TO_WRITE,	/* what a bundle's mounts need is made, but nothing is pulled or started */
	PLAN_TO_CREATE, /* a container gets its image, its layer and its volumes, and nothing is started */
	PLAN_TO_RUN,
};

struct planner {
	struct arena *arena;
	const struct request *request;
	enum plan_aim aim;
	struct err *err;
	struct facts facts; /* the caller may set bundle_dir, secret_arena and what concerns a container */
	struct plan plan;
	struct record *record;	   /* where a sandbox's changes are kept; NULL in a foreign mode */
	struct snapshot *snapshot; /* of a checkpoint or a review; else NULL */
	int held[2];		   /* the locks on a project's home, which last as long as we do */
	int interceptor; /* its channel, which the caller must close or hand to the network; or -1 */
	int ssh_notices,
		ssh_questions; /* the ssh agent's filter's, for the supervisor and the network; or -1 */
};

int plan_make(struct planner *planner);
/* After plan_make, once the command and the guard have ended, or could not start: records what changed. */
void plan_finish(struct planner *planner);
/* Only as far as the facts. */
int plan_survey(struct planner *planner);

/* Whether the request runs outside hedgerow's sandbox: system, yolo, custom, or a trusted command. */
bool mode_is_foreign(const struct request *request);

/* The steps. */

/* For a foreign mode, in place of the rest. It says that the command runs unconfined, and logs a trusted one.
 */
int plan_foreign(struct planner *planner);
/* Finds the image or pulls it, and fills in its config, layers and ids. May replace `request`. */
int plan_fetch_image(struct planner *planner);
/* Replaces `request` with one in which named and anonymous volumes, and the image's, have their sources. */
int plan_find_volumes(struct planner *planner);
/* Gives those that were never used the image's files. */
int plan_fill_volumes(const struct planner *planner);
/* Makes facts.needed, and a container's writable layer. */
int plan_prepare(struct planner *planner);
/* Locks the project's home, and puts the user's settings, the mount points and the caches' layers there. */
int plan_prepare_home(struct planner *planner);
/* In its place, for facts.files->state. */
int plan_prepare_state(struct planner *planner);
/* Does JOB for each item of the policy's `settings`. */
int plan_carry_settings(struct planner *planner, struct settings_job job);
/* HOME is the project's, open; or -1 if another run is using it. */
int plan_prepare_layers(struct planner *planner, int home);
/* While the sandbox is being built: removes what the last overlays left. What stays harms no later run. */
void plan_tidy_layers(const struct facts *facts);
/* Makes NAME for the command's user. Returns 1, 0 if it was there, or a negative errno. */
int plan_make_private(const struct planner *planner, int dir, const char *name, bool folder);
/* Refuses a review whose writes would reach the host. */
int plan_check_changes(const struct planner *planner);
/* Takes a checkpoint's or a review's snapshot, and makes the review's copy. */
int plan_snapshot(struct planner *planner);
/* Puts that copy in the compiled plan. */
int plan_redirect(struct planner *planner);
/* Last before a start. spans_end must follow, once the command has ended. */
int plan_expose(struct planner *planner);
/* Runs credentials' commands, if this is a run, and makes every stand-in. */
int plan_stand_ins(struct planner *planner);
/* Opens the logins' stores, and brings their files in the project's home up to date. */
int plan_prepare_logins(struct planner *planner);
/* Starts the filter for the user's ssh agent, and notes its socket in the facts. */
int plan_start_ssh_agent(struct planner *planner);

struct surveyor plan_surveyor(struct planner *planner);
