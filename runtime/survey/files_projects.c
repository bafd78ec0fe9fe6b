/* In each writable folder, the files by which the host would later run the command's code. */
#include "runtime/survey/files.h"
#include "spec/files/builtin.h"

int files_survey_projects(struct files_survey *survey)
{
	struct path_rule rule = { .effect = EFFECT_PROTECT,
				  .origin = "built in: the host runs what it holds" };

	files_add_each(survey, survey->files->workspace, project_startup_files, rule);
	return 0;
}
