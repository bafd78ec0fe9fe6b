/* What makes a policy's paths unsafe or useless on this host. */
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/unread.h"
#include "runtime/survey/paths/paths.h"

bool files_workspace_holds_home(const struct files_survey *survey)
{
	const char *workspace = survey->files->workspace;

	return path_within(survey->home, workspace) ||
	       (survey->account_home && path_within(survey->account_home, workspace));
}

/* The workspace's own rule is one grant; a second is the user's word. */
static int check_workspace(struct files_survey *survey)
{
	const char *workspace = survey->files->workspace;
	size_t grants = 0;

	if (survey->facts->image || !files_workspace_holds_home(survey) ||
	    files_access(survey, workspace) != ACCESS_WRITE)
		return 0;
	vec_each(rule, &survey->rules)
		grants += rule->effect == EFFECT_WRITE && path_within(workspace, rule->path);
	if (grants > 1)
		return 0;
	err_msg(survey->err, EPERM, "the workspace %s would make %s writable", workspace,
		streq(workspace, "/") ? "the whole machine" : "your whole home folder");
	return err_remedy(survey->err, "run from a project's folder, or grant it with --allow-write %s",
			  workspace);
}

int files_check_link(struct files_survey *survey, const char *link, const char *origin)
{
	if (!files_may_be_planted(survey, link))
		return 0;
	err_msg(survey->err, ELOOP, "%s: %s is a link in a writable %s, so a command may have made it",
		origin, link, survey->facts->image ? "volume" : "folder");
	return err_remedy(survey->err, "remove the link, or name the path that it leads to");
}

static void warn_if_absent(struct files_survey *survey, const struct path_rule *rule)
{
	if (rule->kind != KIND_ABSENT || rule->rank != RANK_POLICY || text_after(rule->origin, "preset ") ||
	    files_access(survey, rule->path) == ACCESS_WRITE)
		return;
	vec_push(survey->arena, &survey->files->warnings,
		 arena_printf(survey->arena, "%s: %s does not exist, so it is not granted; create it first",
			      rule->origin, rule->path));
}

/*
 * Built-in denials below a closed folder fall on the folder itself, where a grant lifts them, and a nested
 * user namespace reads through any mode. A writable folder is checked when it is searched for a repository.
 */
static bool is_nested_read_grant(const struct files_survey *survey, const struct path_rule *rule)
{
	return survey->request->policy.nested && rule->rank == RANK_POLICY && rule->kind == KIND_FOLDER &&
	       (rule->effect == EFFECT_SHOW || rule->effect == EFFECT_SOCKET);
}

int files_check_grants(struct files_survey *survey)
{
	vec_each(rule, &survey->rules) {
		if (rule->effect == EFFECT_SHOW_LINK && rule->rank != RANK_BUILT_IN)
			TRY(files_check_link(survey, rule->path, rule->origin));
		if (rule->effect == EFFECT_WRITE || rule->effect == EFFECT_SOCKET)
			warn_if_absent(survey, rule);
		if (is_nested_read_grant(survey, rule))
			unread_if_closed(rule->path, S_IXUSR);
	}
	return check_workspace(survey);
}

int files_check_locked(struct files_survey *survey)
{
	vec_each(rule, &survey->rules) {
		const struct place *place = rule->rank == RANK_POLICY && rule->effect == EFFECT_WRITE
						    ? view_lookup(&survey->files->view, rule->path)
						    : NULL;

		if (!place || !place->lock || rule->kind != KIND_FOLDER)
			continue;
		err_msg(survey->err, EPERM, "%s: %s cannot be made writable (%s)", rule->origin, rule->path,
			place->lock->origin);
		return err_remedy(survey->err, "use another folder");
	}
	return 0;
}
