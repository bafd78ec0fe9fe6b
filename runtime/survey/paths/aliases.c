/* Where the host has mounted one file system twice, what is denied under one name must be under the other. */
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/unread.h"
#include "runtime/survey/paths/paths.h"

/* What is yet to be made will be there under its other name too. */
static void need_alias(struct files_survey *survey, const char *path, const char *alias)
{
	vec_each(needed, &survey->facts->needed) {
		if (streq(needed->path, path)) {
			vec_push(survey->arena, &survey->facts->needed,
				 { arena_strdup(survey->arena, alias), needed->mode });
			return;
		}
	}
}

void files_deny_aliases(struct files_survey *survey, const char *path, struct path_rule rule)
{
	auto_arena struct arena scratch = { 0 };
	struct strlist aliases = mountinfo_aliases(&scratch, &survey->mounts, path);

	/* A grant that names the other path itself is the user's word. */
	if (rule.rank == RANK_POLICY)
		rule.rank = RANK_BUILT_IN;
	vec_each(alias, &aliases) {
		const struct place *place = view_lookup(&survey->files->view, *alias);
		bool open = rule.effect == EFFECT_HIDE ? access_shows_host(place->access)
						       : place->access == ACCESS_WRITE;

		if (!open || (rule.kind == KIND_SOCKET && place->sockets))
			continue;
		need_alias(survey, path, *alias);
		if (files_resolve(survey, *alias).blocked)
			unread_if_closed(*alias, 0);
		else
			files_add(survey, *alias, rule);
	}
}

static bool is_lifted(const struct files_survey *survey, const struct path_rule *rule)
{
	const struct path_rule *decider = view_lookup(&survey->files->view, rule->path)->rule;

	return rule->rank == RANK_BUILT_IN && decider->rank == RANK_POLICY &&
	       decider->effect == EFFECT_WRITE && streq(decider->path, rule->path);
}

int files_survey_aliases(struct files_survey *survey)
{
	for (size_t i = 0, count = survey->rules.len; i < count; i++) {
		struct path_rule rule = survey->rules.items[i];

		if (rule.effect == EFFECT_PRIVATE && rule.rank == RANK_LOCKED)
			rule.effect = EFFECT_HIDE;
		if (effect_denies(rule.effect) && !is_lifted(survey, &rule))
			files_deny_aliases(survey, rule.path, rule);
	}
	return 0;
}
