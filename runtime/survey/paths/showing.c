/* What may be shown without a rule of the user's. The names come from variables and links, which can mislead.
 */
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/paths/paths.h"

static bool is_shared_in_home(const char *path, const char *home)
{
	static const char *const names[] = { "/.cache", "/.config", "/.local", "/.local/share",
					     "/.local/state" };

	if (!home)
		return false;
	array_each(name, names)
		if (text_after(path, home) && streq(path + strlen(home), *name))
			return true;
	return path_within(home, path);
}

bool files_is_shared(const struct files_survey *survey, const char *path)
{
	static const char *const shared[] = { "/dev/shm",  "/home", "/media", "/mnt",	  "/root",
					      "/run/user", "/srv",  "/tmp",   "/var/lib", "/var/tmp" };
	const char *account = text_after(path, "/home/") ?: text_after(path, "/run/user/");

	array_each(folder, shared)
		if (path_within(*folder, path))
			return true;
	return (account && !strchr(account, '/')) || is_shared_in_home(path, survey->home) ||
	       is_shared_in_home(path, survey->account_home);
}

bool files_too_wide(const struct files_survey *survey, const char *path)
{
	return files_is_shared(survey, path) || path_within(survey->files->workspace, path);
}

static bool is_a_project(struct files_survey *survey, const char *folder)
{
	if (strlist_has(&survey->no_projects, folder))
		return false;
	if (access(project_folder(survey->arena, folder), F_OK) == 0)
		return true;
	vec_push(survey->arena, &survey->no_projects, folder);
	return false;
}

bool files_leaves_other_project(struct files_survey *survey, const char *link, const char *target)
{
	for (const char *folder = path_parent(survey->arena, link);
	     !path_within(target, folder) && !files_too_wide(survey, folder);
	     folder = path_parent(survey->arena, folder))
		if (is_a_project(survey, folder))
			return true;
	return false;
}

bool files_may_be_planted(const struct files_survey *survey, const char *path)
{
	/* A workspace that is read-only in this run may have been writable in the last. */
	bool in_project = !survey->facts->image && path_within(path, survey->files->workspace) &&
			  !files_workspace_holds_home(survey);

	return in_project || files_access(survey, path_parent(survey->arena, path)) == ACCESS_WRITE;
}

/* Anyone can leave a link in /tmp. */
static bool is_strangers(const struct files_survey *survey, const char *link)
{
	struct stat about;

	return (path_within(link, "/tmp") || path_within(link, "/var/tmp") ||
		path_within(link, "/dev/shm")) &&
	       (lstat(link, &about) < 0 || (about.st_uid != survey->facts->uid && about.st_uid != 0));
}

bool files_may_show(struct files_survey *survey, const struct resolved *found)
{
	if ((found->kind != KIND_FOLDER && found->kind != KIND_FILE) || found->blocked)
		return false;
	if (access_shows_host(files_access(survey, found->path)))
		return true;
	if (files_too_wide(survey, found->path) ||
	    (survey->request->policy.filesystem.home == HOME_EMPTY && path_within(found->path, survey->home)))
		return false;
	vec_each(link, &found->links)
		if (files_may_be_planted(survey, link->key) || is_strangers(survey, link->key) ||
		    files_leaves_other_project(survey, link->key, found->path))
			return false;
	return true;
}

bool files_show_tool(struct files_survey *survey, const char *path, const char *origin)
{
	struct resolved found = files_resolve(survey, path);
	struct path_rule rule = { .effect = EFFECT_SHOW, .origin = origin };

	if (!files_may_show(survey, &found))
		return false;
	rule.idmap = survey->home_idmap && path_within(found.path, survey->home);
	files_add_found(survey, &found, rule);
	return true;
}
