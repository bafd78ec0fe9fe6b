/* In each writable folder, the files by which the host would later run the command's code. */
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/survey/git/git.h"
#include "spec/paths/builtin.h"
#include "spec/request/image_facts.h"

/* The list has the names that an agent reads today; any others of their kind that exist count too. */
static void protect_agent_settings(struct files_survey *survey, const char *folder, struct path_rule rule)
{
	struct strlist paths = git_list_folder(survey->arena, path_join(survey->arena, folder, ".claude"));

	vec_each(path, &paths)
		if (text_after(strrchr(*path, '/'), "/settings") && text_ends_with(*path, ".json"))
			files_add(survey, *path, rule);
}

static int survey_project(struct git_survey *git, const char *folder)
{
	struct path_rule rule = { .effect = EFFECT_PROTECT,
				  .origin = "built in: the host runs what it holds" };

	files_add_each(git->survey, folder, project_startup_files, rule);
	protect_agent_settings(git->survey, folder, rule);
	return git_survey_folder(git, folder);
}

int files_survey_projects(struct files_survey *survey)
{
	struct git_survey git = { .survey = survey };
	const char *workspace = survey->files->workspace;

	const struct image_facts *image = survey->facts->image;
	const char *root = image && image->direct ? image->layers.items[0] : "";

	if (!image)
		TRY(git_survey_workspace(&git));
	if (files_access(survey, workspace) == ACCESS_WRITE)
		TRY(survey_project(&git, workspace));
	vec_each(place, &survey->files->view)
		if (place->access == ACCESS_WRITE && place->kind == KIND_FOLDER &&
		    place->rule->rank == RANK_POLICY && !place->rule->unlocks &&
		    streq(place->rule->path, place->path) && !streq(place->path, workspace) &&
		    !streq(place->path, root))
			TRY(survey_project(&git, place->path));
	return 0;
}
