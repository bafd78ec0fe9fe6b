/* What a project's home borrows from the real one, by the table: toolchains, and package caches. */
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/paths/paths.h"
#include "spec/env/env.h"
#include "spec/oci/bundle.h"
#include "spec/paths/builtin.h"

static bool is_denied(const struct place *place)
{
	return place->lock || (place->rule->effect == EFFECT_HIDE && place->rule->rank == RANK_POLICY);
}

/* The rules on what is in a cache hold only if that shows at its own path. */
static bool may_borrow(struct files_survey *survey, const struct resolved *found, const char *at)
{
	const struct place *place = view_lookup(&survey->files->view, found->path);

	if (found->kind != KIND_FOLDER || place->access == ACCESS_WRITE || is_denied(place) ||
	    files_store_at(survey, found->path) || !files_may_show(survey, found))
		return false;
	struct view below = view_below(&survey->files->view, found->path);

	vec_each(each, &below)
		if (!streq(found->path, at) && (is_denied(each) || files_store_at(survey, each->path)))
			return false;
	return files_is_ours(survey, found->path);
}

static const char *obstacle_for(struct files_survey *survey, const char *cache)
{
	if (!files_takes_upper_layer(survey, survey->files->project))
		return arena_printf(survey->arena, "%s cannot keep an overlay's writes",
				    projects_root(survey->arena));
	if (survey->facts->real_root && files_idmap_obstacle(survey, cache))
		return "its file system has no id-mapped mounts";
	return files_overlay_obstacle(survey, cache, false);
}

/* The cause lasts, so it is given for one cache, in a project's first run. */
static void say_left_out(struct files_survey *survey, const char *cache, const char *obstacle)
{
	if (!survey->cache_left_out && access(survey->files->project, F_OK) < 0)
		vec_push(survey->arena, &survey->files->warnings,
			 arena_printf(survey->arena,
				      "this project's home cannot borrow %s, since %s; to build offline from "
				      "such a cache, add --allow-read %s",
				      cache, obstacle, cache));
	survey->cache_left_out = true;
}

/* A variable that leads out of the home does not enter, so the tool looks at its default place. */
static void add_cache(struct files_survey *survey, const char *name)
{
	const char *usual = path_join(survey->arena, survey->home, name);
	const char *path = files_moved(survey, name) ?: usual;
	struct resolved found = files_resolve(survey, path);
	struct path_rule rule = { usual,
				  KIND_FOLDER,
				  EFFECT_KEPT,
				  RANK_BUILT_IN,
				  "built in: a package cache",
				  .lower = found.path,
				  .idmap = survey->facts->real_root };

	if (path != usual && path_within(path, survey->facts->home))
		rule.path = path_absolute(survey->arena, "/",
					  path_move(survey->arena, path, survey->facts->home, survey->home));
	if (!may_borrow(survey, &found, rule.path))
		return;
	const char *obstacle = obstacle_for(survey, found.path);

	if (obstacle) {
		say_left_out(survey, found.path, obstacle);
		return;
	}
	vec_push(survey->arena, &survey->rules, rule);
	survey->files->one_overlay &= streq(rule.path, rule.lower);
}

int files_survey_toolchains(struct files_survey *survey)
{
	for (const char *const *name = toolchain_folders; *name; name++)
		files_show_tool(survey,
				files_moved(survey, *name) ?: path_join(survey->arena, survey->home, *name),
				"built in: a toolchain");
	for (const char *const *name = toolchain_variables; *name; name++) {
		struct strlist paths = strlist_split(survey->arena, pairlist_get(&survey->facts->env->given, *name)
			?: pairlist_get(&survey->request->policy.env.set, *name) ?: getenv(*name) ?: "", ':');

		vec_each(path, &paths)
			if (**path == '/')
				files_show_tool(survey, *path,
						arena_printf(survey->arena, "built in: $%s", *name));
	}
	return 0;
}

/* The upper layer lies inside the home, which Linux allows from 5.13. Root's lower layers need id maps. */
static bool home_can_be_lower(struct files_survey *survey)
{
	struct utsname system;

	return !survey->facts->real_root && streq(survey->facts->bundle_dir, BUNDLE_STAGE) &&
	       !files_overlay_obstacle(survey, survey->home, false) && uname(&system) == 0 &&
	       strverscmp(system.release, "5.13") >= 0;
}

void files_borrow_caches(struct files_survey *survey)
{
	survey->files->one_overlay = home_can_be_lower(survey);
	for (const char *const *name = package_caches; *name; name++)
		add_cache(survey, *name);
}
