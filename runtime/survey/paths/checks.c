/* What makes a policy's paths unsafe or useless on this host. */
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/unread.h"
#include "runtime/survey/paths/paths.h"

static bool workspace_holds_home(const struct files_survey *survey)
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

	if (survey->facts->image || !workspace_holds_home(survey) ||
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
	/* A workspace that is read-only in this run may have been writable in the last. */
	bool in_project = !survey->facts->image && path_within(link, survey->files->workspace) &&
			  !workspace_holds_home(survey);

	if (!in_project && files_access(survey, path_parent(survey->arena, link)) != ACCESS_WRITE)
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

/* The place that keeps the host's program at PATH out of the sandbox, or NULL. */
static const struct place *place_hiding(struct files_survey *survey, const char *path, const char **real)
{
	struct resolved found = files_resolve(survey, path);
	const struct place *place = view_lookup(&survey->files->view, found.path);

	*real = found.path;
	return found.kind == KIND_FILE && !access_shows_host(place->access) && !path_is_kernels(found.path)
		       ? place
		       : NULL;
}

static int refuse_program(struct files_survey *survey, const char *path, const struct place *place)
{
	err_msg(survey->err, ENOENT, "%s is not in the sandbox, where %s is %s", path, place->rule->path,
		access_name(place->access));
	survey->err->status = EXIT_NOT_FOUND;
	const char *folder = path_parent(survey->arena, path);

	return err_remedy(survey->err, "add --allow-read %s",
			  path_within(place->rule->path, folder) ? path : folder);
}

/* Looks only if some folder on PATH is missing inside, and so costs the usual run nothing. */
static int check_search_path(struct files_survey *survey, const char *name)
{
	const char *value = getenv("PATH"), *real = NULL, *first = NULL;
	struct strlist folders = strlist_split(survey->arena, value ? value : "", ':');
	const struct place *hiding = NULL;
	bool doubt = false;

	vec_each(folder, &folders)
		doubt |= **folder == '/' && !access_shows_host(files_access(survey, *folder));
	for (size_t i = 0; doubt && i < folders.len; i++) {
		const char *path = path_absolute(survey->arena, survey->facts->cwd,
						 path_join(survey->arena, folders.items[i], name));

		if (access(path, X_OK) < 0)
			continue;
		const struct place *place = place_hiding(survey, path, &real);

		if (!place)
			return 0;
		first = hiding ? first : real;
		hiding = hiding ? hiding : place;
	}
	return hiding ? refuse_program(survey, first, hiding) : 0;
}

/* "Not found" alone would puzzle someone who can see the program. */
int files_check_program(struct files_survey *survey)
{
	const struct request *request = survey->request;
	const char *real;

	if (survey->dry || !request->command.len || request->podman.workdir)
		return 0;
	const char *name = request->command.items[0];

	if (!strchr(name, '/'))
		return pairlist_get(&request->policy.env.set, "PATH") ? 0 : check_search_path(survey, name);
	const struct place *place = place_hiding(
		survey, name[0] == '/' ? name : path_join(survey->arena, survey->facts->cwd, name), &real);

	return place ? refuse_program(survey, real, place) : 0;
}
