#include "runtime/changes/snapshot/git_settings.h"

#include "spec/git/config.h"

bool git_settings_parse(struct arena *arena, struct packs *store, const struct node *node, struct bytes *text,
			struct pairlist *settings)
{
	return (!node || (S_ISREG(node->is.mode) && node->is.size <= GIT_CONFIG_MAX)) &&
	       packs_read(store, arena, node, text) == 0 && git_config_parse(arena, *text, settings);
}

static struct pairlist harmful_among(struct arena *arena, const struct pairlist *settings)
{
	struct pairlist harmful = { 0 };

	vec_each(setting, settings)
		if (git_setting_risk(setting) != GIT_HARMLESS)
			vec_push(arena, &harmful, *setting);
	return harmful;
}

struct strlist git_settings_harmful(struct arena *arena, const struct pairlist *from,
				    const struct pairlist *to)
{
	struct pairlist before = harmful_among(arena, from), after = harmful_among(arena, to);

	return git_config_differences(arena, &before, &after);
}

bool git_settings_run(struct packs *store, const struct change *change)
{
	auto_arena struct arena arena = { 0 };
	struct pairlist from = { 0 }, to = { 0 };
	struct bytes text;

	return !git_settings_parse(&arena, store, change->from, &text, &from) ||
	       !git_settings_parse(&arena, store, change->to, &text, &to) ||
	       git_settings_harmful(&arena, &from, &to).len;
}
