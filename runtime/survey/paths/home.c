/* The home folder: its modes, its credential stores, its caches and its start-up files. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/paths/paths.h"
#include "spec/oci/bundle.h"
#include "spec/paths/builtin.h"

bool files_is_ours(const struct files_survey *survey, const char *path)
{
	struct stat about;

	return stat(path, &about) == 0 && about.st_uid == survey->facts->uid;
}

static const char *scratch_obstacle(struct files_survey *survey, const char *path, bool stacked)
{
	if (survey->facts->real_root && !streq(survey->facts->bundle_dir, BUNDLE_STAGE))
		return "the command could not write to a bundle that root owns";
	return files_overlay_obstacle(survey, path, stacked);
}

/* A service's account often has no home, and so neither settings nor a place to keep one. */
static int add_project_home(struct files_survey *survey, bool has_home)
{
	struct resolved folder =
		files_resolve(survey, project_folder(survey->arena, survey->files->workspace));
	struct path_rule rule = { survey->home, KIND_FOLDER, EFFECT_HOME, RANK_BUILT_IN,
				  "built in: the project's home" };

	if ((folder.kind == KIND_FOLDER && !folder.blocked) || files_could_make(survey, &folder)) {
		survey->files->project = folder.path;
	} else if (has_home) {
		err_msg(survey->err, EACCES, "cannot keep the project's home in %s",
			projects_root(survey->arena));
		return err_remedy(
			survey->err,
			"point XDG_DATA_HOME at a folder that you can write to, or add --home empty");
	} else {
		rule.effect = EFFECT_PRIVATE;
		rule.origin = "built in: the account has no home";
	}
	files_add_links(survey, survey->facts->home, &rule);
	vec_push(survey->arena, &survey->rules, rule);
	return 0;
}

static int add_home(struct files_survey *survey, const struct resolved *home)
{
	enum home_mode mode = survey->request->policy.filesystem.home;
	struct path_rule rule = { .effect = EFFECT_SHOW,
				  .origin = "home: read-only",
				  .idmap = survey->home_idmap };

	if (mode == HOME_EMPTY) {
		rule.effect = EFFECT_PRIVATE;
		rule.origin = "home: empty";
	} else if (mode == HOME_SCRATCH) {
		const char *obstacle = scratch_obstacle(survey, home->path, true);

		rule.effect = EFFECT_SCRATCH;
		rule.origin = "home: scratch";
		if (obstacle) {
			err_msg(survey->err, ENOTSUP, "cannot make %s scratch space: %s", home->path,
				obstacle);
			return err_remedy(survey->err,
					  "use 'home: empty', with allow_read for what the command needs");
		}
	}
	files_add(survey, survey->facts->home, rule);
	return 0;
}

int files_survey_home(struct files_survey *survey)
{
	struct resolved home = files_resolve(survey, survey->facts->home);
	bool usable = home.kind == KIND_FOLDER && !home.blocked;

	enum home_mode mode = survey->request->policy.filesystem.home;

	survey->home = survey->files->home = home.blocked || home.loops
						     ? path_absolute(survey->arena, "/", survey->facts->home)
						     : home.path;
	survey->account_home = files_survey_account(survey);
	if (survey->facts->image)
		return 0;
	survey->home_idmap = survey->facts->real_root && usable && files_is_ours(survey, home.path) &&
			     !files_idmap_obstacle(survey, home.path);
	if (mode == HOME_PROJECT && !streq(survey->home, "/") && !path_is_kernels(survey->home) &&
	    (usable || home.kind != KIND_FILE))
		return add_project_home(survey, usable && files_is_ours(survey, home.path));
	if (usable && !streq(home.path, "/"))
		return add_home(survey, &home);
	if (mode == HOME_PROJECT || mode == HOME_READ_ONLY)
		return 0;
	err_msg(survey->err, ENOENT, "filesystem.home needs a home folder, and %s is none",
		survey->facts->home);
	return err_remedy(survey->err, "set HOME to a folder of your own");
}

const char *files_moved(struct files_survey *survey, const char *name)
{
	const char *moved = NULL;

	for (const struct home_variable *known = home_variables; known->name; known++) {
		const char *value = path_within(name, known->folder) ? getenv(known->name) : NULL;

		/* GOPATH is a list, and its first folder takes the downloads. */
		if (value && value[0] == '/')
			moved = arena_printf(survey->arena, "%.*s%s",
					     (int)strcspn(value, streq(known->name, "GOPATH") ? ":" : ""),
					     value, name + strlen(known->folder));
	}
	return moved;
}

const char *files_store_at(const struct files_survey *survey, const char *path)
{
	vec_each(store, &survey->stores)
		if (path_within(path, *store))
			return *store;
	return NULL;
}

static bool in_state_dir(const struct files_survey *survey, const char *path)
{
	vec_each(dir, &survey->facts->state_dirs)
		if (path_within(path, *dir))
			return true;
	return false;
}

static void add_in_home(struct files_survey *survey, const char *const *names, struct path_rule rule)
{
	files_add_each(survey, survey->home, names, rule);
	if (survey->account_home)
		files_add_each(survey, survey->account_home, names, rule);
	for (; *names; names++) {
		const char *moved = files_moved(survey, *names);

		if (moved && !in_state_dir(survey, moved))
			files_add(survey, moved, rule);
	}
}

static void add_cache(struct files_survey *survey, const char *path)
{
	struct resolved found = files_resolve(survey, path);
	const struct place *place = view_lookup(&survey->files->view, found.path);
	struct path_rule rule = { .effect = EFFECT_SCRATCH, .origin = "built in: a cache folder" };

	if (found.kind != KIND_FOLDER || found.blocked || place->access != ACCESS_READ ||
	    effect_denies(place->rule->effect) || path_within(survey->home, found.path))
		return;
	/* With nothing to show, a tmpfs does the same at a third of the cost. */
	if (scratch_obstacle(survey, found.path, false) || (survey->facts->real_root && !place->idmap) ||
	    folder_is_empty(found.path) || access(found.path, F_OK) < 0)
		rule.effect = EFFECT_PRIVATE;
	files_add(survey, path, rule);
}

int files_survey_caches(struct files_survey *survey)
{
	static const char *const made_on_first_use[] = { ".cache", ".npm" };

	if (view_lookup(&survey->files->view, survey->home)->rule->effect == EFFECT_HOME)
		files_borrow_caches(survey);
	if (files_access(survey, survey->home) != ACCESS_READ || streq(survey->home, "/"))
		return 0;
	/* A read-only home has no room for a new mount point. If none can be made, the host has no cache
	 * either. */
	array_each(name, made_on_first_use) {
		struct resolved found = files_resolve(survey, path_join(survey->arena, survey->home, *name));

		if (found.kind == KIND_ABSENT && !found.links.len && files_is_ours(survey, survey->home))
			files_wish_for(survey, &found, S_IFDIR | 0700);
	}
	for (const char *const *name = cache_folders; *name; name++) {
		const char *moved = files_moved(survey, *name);

		add_cache(survey, path_join(survey->arena, survey->home, *name));
		if (moved)
			add_cache(survey, moved);
	}
	return 0;
}

/* An image's run with neither a volume nor a grant. */
static bool shows_nothing_of_host(const struct files_survey *survey)
{
	vec_each(place, &survey->files->view)
		if (access_shows_host(place->access))
			return false;
	return survey->facts->image && !survey->files->volumes.len && !survey->facts->credential_files.len &&
	       !survey->facts->state_dirs.len;
}

/* Their folders are hidden, but a link may lead out of one, as to a checkout of dotfiles. */
static void add_linked_settings(struct files_survey *survey, struct path_rule rule)
{
	for (const char *const *name = home_program_settings; *name; name++) {
		struct resolved found = files_resolve(
			survey, files_moved(survey, *name) ?: path_join(survey->arena, survey->home, *name));

		if (found.links.len && !in_state_dir(survey, found.path))
			files_add_found(survey, &found, rule);
	}
}

int files_survey_dotfiles(struct files_survey *survey)
{
	struct path_rule protect = { .effect = EFFECT_PROTECT,
				     .origin = "built in: the host runs what it holds" };
	size_t first = survey->rules.len;

	if (shows_nothing_of_host(survey))
		return 0;
	add_in_home(survey, credential_stores,
		    (struct path_rule){ .effect = EFFECT_HIDE, .origin = "built in: a credential store" });
	for (const struct path_rule *rule = survey->rules.items + first;
	     rule < survey->rules.items + survey->rules.len; rule++)
		if (rule->effect == EFFECT_HIDE && rule->kind != KIND_ABSENT)
			vec_push(survey->arena, &survey->stores, rule->path);
	/* Even in a read-only home, one of these may be a link into the workspace. */
	add_in_home(survey, home_startup_files, protect);
	add_linked_settings(survey, protect);
	return 0;
}
