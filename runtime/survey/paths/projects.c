/* In each writable folder, the files by which the host would later run the command's code. */
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/git/git.h"
#include "spec/paths/builtin.h"
#include "spec/request/image_facts.h"

/* Made later, their folder would lie in a shadow, and every file of a checkout would be held. */
static void wish_for_checkouts(struct files_survey *survey)
{
	const struct strlist *command = &survey->request->command;
	bool asked = false;

	vec_each(word, command)
		asked |= streq(*word, "-w") || text_after(*word, "--worktree");
	if (!asked || !streq(basename(command->items[0]), "claude") ||
	    request_changes(survey->request) == CHANGES_REVIEW)
		return;
	struct resolved found =
		files_resolve(survey, path_join(survey->arena, survey->files->workspace, AGENT_CHECKOUTS));

	if (!found.links.len)
		files_wish_for(survey, &found, S_IFDIR | 0777);
}

static int survey_project(struct git_survey *git, const char *folder)
{
	struct path_rule rule = { .effect = EFFECT_PROTECT,
				  .origin = "built in: the host runs what it holds",
				  .shadow = true };
	struct resolved worktrees =
		files_resolve(git->survey, path_join(git->survey->arena, folder, AGENT_CHECKOUTS));

	files_add_each(git->survey, folder, project_startup_files, rule);
	if (worktrees.kind == KIND_FOLDER && !worktrees.links.len)
		files_add_found(git->survey, &worktrees,
				(struct path_rule){ .effect = EFFECT_WRITE,
						    .origin = "built in: an agent's checkouts",
						    .idmap = true });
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
	if (files_access(survey, workspace) == ACCESS_WRITE) {
		wish_for_checkouts(survey);
		TRY(survey_project(&git, workspace));
	}
	vec_each(place, &survey->files->view)
		if (place->access == ACCESS_WRITE && place->kind == KIND_FOLDER &&
		    place->rule->rank == RANK_POLICY && !place->rule->unlocks &&
		    streq(place->rule->path, place->path) && !streq(place->path, workspace) &&
		    !streq(place->path, root))
			TRY(survey_project(&git, place->path));
	return 0;
}
