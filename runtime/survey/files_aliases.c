/* Where the host has mounted one file system twice, what is hidden under one name must be under the other. */
#include "base/path.h"
#include "runtime/survey/files.h"

void files_hide_aliases(struct files_survey *survey, const char *path, struct path_rule rule)
{
	struct strlist aliases = mountinfo_aliases(survey->arena, &survey->mounts, path);

	/* A grant that names the other path itself is the user's word. */
	if (rule.rank == RANK_POLICY)
		rule.rank = RANK_BUILT_IN;
	vec_each(alias, &aliases) {
		const struct place *place = view_lookup(&survey->files->view, *alias);

		if (access_shows_host(place->access) && !(rule.kind == KIND_SOCKET && place->sockets) &&
		    !resolve_path(&survey->resolver, *alias).blocked)
			files_add(survey, *alias, rule);
	}
}

int files_survey_aliases(struct files_survey *survey)
{
	for (size_t i = 0, count = survey->rules.len; i < count; i++) {
		struct path_rule rule = survey->rules.items[i];
		bool hides = rule.effect == EFFECT_HIDE ||
			     (rule.effect == EFFECT_PRIVATE && rule.rank == RANK_LOCKED);

		rule.effect = EFFECT_HIDE;
		if (hides && rule.kind != KIND_ABSENT)
			files_hide_aliases(survey, rule.path, rule);
	}
	return 0;
}
