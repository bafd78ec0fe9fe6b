/* A policy's `settings`: the folder that takes their copies, and those that are shown instead of copied. */
#include <glob.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/paths/paths.h"
#include "runtime/trust/inputs.h"
#include "spec/settings/carry.h"

#define ORIGIN "a policy's settings"

/* A variable can lead a tool to a folder that lasts, where the home does not. */
int files_survey_state(struct files_survey *survey)
{
	struct files_facts *files = survey->files;
	struct path_rule rule = files_policy_rule(EFFECT_WRITE, "the project's state folder");

	if (view_lookup(&files->view, survey->home)->rule->effect == EFFECT_HOME)
		return 0;
	vec_each(item, &survey->request->policy.settings) {
		if (!item->moved_by || pairlist_get(&files->moved, item->moved_by) ||
		    pairlist_get(&survey->request->policy.env.state, item->moved_by))
			continue;
		if (!files->state)
			files->state = path_join(
				survey->arena,
				files_resolve(survey, project_folder(survey->arena, files->workspace)).path,
				"state");
		vec_push(survey->arena, &files->moved,
			 { item->moved_by,
			   arena_printf(survey->arena, "%s%s", files->state, item->folder + 1) });
	}
	if (!files->state)
		return 0;
	vec_push(survey->arena, &survey->facts->needed, { files->state, S_IFDIR | 0700 });
	vec_push(survey->arena, &survey->facts->state_dirs, files->state);
	rule.unlocks = true;
	files_add(survey, files->state, rule);
	return files_update_view(survey);
}

/* Only at its link-free path: the way there is made of copies. A clone's address may hold a login. */
static void show(struct files_survey *survey, const char *path)
{
	static const char *const private[] = { ".env", ".env.local", ".git", NULL };
	struct resolved found = files_resolve(survey, path);
	bool in_sight =
		access_shows_host(files_access(survey, found.path)) && !files_store_at(survey, found.path);

	if (found.kind == KIND_FOLDER && !in_sight && files_may_show(survey, &found) &&
	    (!found.links.len || input_check_reach(path, found.path, &(struct err){ 0 }) == 0) &&
	    files_show_tool(survey, found.path, ORIGIN))
		files_add_each(survey, found.path, private,
			       (struct path_rule){ .effect = EFFECT_HIDE, .origin = ORIGIN });
}

static const char *as_literal(struct arena *arena, const char *path)
{
	for (const char *mark = "\\*?["; *mark; mark++)
		path = arena_replace(arena, path, (char[]){ *mark, 0 }, (char[]){ '\\', *mark, 0 });
	return path;
}

/* What cannot be listed here is reported by hedgerow-settings, which looks for the same names. */
int files_survey_shown_settings(struct files_survey *survey)
{
	struct arena *arena = survey->arena;

	vec_each(item, &survey->request->policy.settings) {
		const char *folder = carry_source(arena, item, survey->facts->home, survey->facts->environ);

		vec_each(name, &item->show) {
			glob_t matches = { 0 };

			glob(path_join(arena, as_literal(arena, folder), *name), GLOB_ONLYDIR, NULL,
			     &matches);
			for (size_t i = 0; i < matches.gl_pathc; i++)
				show(survey, arena_strdup(arena, matches.gl_pathv[i]));
			globfree(&matches);
		}
	}
	return 0;
}
