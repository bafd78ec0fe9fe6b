/* The folders that a checkpoint or a review holds. In a review, the built-in protections there wait for
 * apply. */
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/survey/paths/paths.h"

static bool is_in(const struct strlist *folders, const char *path)
{
	vec_each(folder, folders)
		if (path_within(path, *folder))
			return true;
	return false;
}

/* The rules from FIRST on are those of the projects, whose only grants are the repository's. */
static bool is_git_grant(const struct files_survey *survey, size_t first, const char *path)
{
	for (size_t i = first; i < survey->rules.len; i++)
		if (survey->rules.items[i].effect == EFFECT_WRITE && streq(survey->rules.items[i].path, path))
			return true;
	return false;
}

static bool is_in_volume(const struct files_survey *survey, const char *path)
{
	vec_each(volume, &survey->files->volumes)
		if (volume->kind == VOLUME_BIND && !volume->read_only && !streq(volume->target, "/") &&
		    path_within(path, volume->source))
			return true;
	return false;
}

/* A linked worktree's roots are folders of its repository, such as objects/. */
static void add_git_dir(struct files_survey *survey, const char *root)
{
	struct strlist *dirs = &survey->files->root_git_dirs;
	const char *dir = git_is_repository(survey->arena, root) ? root : path_parent(survey->arena, root);

	if (!is_in(dirs, dir))
		vec_push(survey->arena, dirs, dir);
}

static void find_roots(struct files_survey *survey, size_t first)
{
	struct files_facts *files = survey->files;

	vec_each(place, &files->view) {
		if (place->access != ACCESS_WRITE || place->rule->unlocks || path_is_kernels(place->path) ||
		    (place->kind != KIND_FOLDER && place->kind != KIND_FILE) ||
		    is_in(&files->roots, place->path))
			continue;
		bool git = is_git_grant(survey, first, place->path);

		if (git || path_within(place->path, files->workspace) || is_in_volume(survey, place->path))
			vec_push(survey->arena, &files->roots, arena_strdup(survey->arena, place->path));
		if (git)
			add_git_dir(survey, files->roots.items[files->roots.len - 1]);
	}
}

static void take_protections(struct files_survey *survey, size_t first, bool review)
{
	struct files_facts *files = survey->files;
	size_t kept = first;

	for (size_t i = first; i < survey->rules.len; i++) {
		struct path_rule rule = survey->rules.items[i];
		bool protects = rule.effect != EFFECT_WRITE && rule.effect != EFFECT_SHOW &&
				rule.effect != EFFECT_SHOW_LINK && is_in(&files->roots, rule.path);

		if (protects)
			vec_push(survey->arena, &files->host_runs, rule.path);
		if (!protects || !review)
			survey->rules.items[kept++] = rule;
	}
	survey->rules.len = kept;
}

static void keep_outside(struct strlist *paths, const struct strlist *roots)
{
	size_t kept = 0;

	vec_each(path, paths)
		if (!is_in(roots, *path))
			paths->items[kept++] = *path;
	paths->len = kept;
}

/* The guard keeps each pattern that can match outside the roots. */
static void take_denials(struct files_survey *survey)
{
	struct files_facts *files = survey->files;
	struct pattern_state outside = { 0 };

	vec_each(pattern, &files->write_denials) {
		const char *base = "/";

		for (const struct pattern_part *part = *pattern; part->type == PART_NAME; part++)
			base = path_join(survey->arena, base, part->text);
		if (!is_in(&files->roots, base))
			vec_push(survey->arena, &outside, *pattern);
	}
	files->root_denials = files->write_denials;
	files->write_denials = outside;
}

int files_survey_roots(struct files_survey *survey)
{
	struct files_facts *files = survey->files;
	enum changes_mode mode = request_changes(survey->request);
	size_t first = survey->rules.len;

	TRY(files_survey_projects(survey));
	if (mode == CHANGES_LIVE)
		return 0;
	files_update_view(survey);
	find_roots(survey, first);
	take_protections(survey, first, mode == CHANGES_REVIEW);
	if (mode != CHANGES_REVIEW)
		return 0;
	keep_outside(&files->checkouts, &files->roots);
	keep_outside(&files->git_dirs, &files->roots);
	take_denials(survey);
	return files_update_view(survey);
}
