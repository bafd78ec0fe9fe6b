#include "runtime/changes/snapshot/git_settings.h"

#include "base/path.h"
#include "spec/git/config.h"

bool git_settings_parse(struct arena *arena, struct packs *store, const struct node *node, struct bytes *text,
			struct pairlist *settings)
{
	return (!node || (S_ISREG(node->is.mode) && node->is.size <= GIT_CONFIG_MAX)) &&
	       packs_read(store, arena, node, text) == 0 && git_config_parse(arena, *text, settings);
}

static struct view view_writing(struct arena *arena, const struct strlist *folders)
{
	struct path_rules rules = { 0 };

	vec_each(folder, folders)
		vec_push(arena, &rules, { *folder, KIND_FOLDER, EFFECT_WRITE, RANK_POLICY, "" });
	return view_build(arena, &rules);
}

/* We no longer know what else the command could write, so a value must be harmless either way. */
static struct pairlist harmful_among(struct arena *arena, const struct run *run, const char *path,
				     const struct pairlist *settings)
{
	const char *dir = path_parent(arena, path);
	struct view roots = view_writing(arena, &run->notes.roots);
	struct view all = view_writing(arena, &(struct strlist){ (const char *[]){ "/" }, 1 });
	struct pairlist harmful = { 0 };

	vec_each(setting, settings)
		if (!git_setting_harmless(setting, dir, &roots) || !git_setting_harmless(setting, dir, &all))
			vec_push(arena, &harmful, *setting);
	return harmful;
}

struct strlist git_settings_harmful(struct arena *arena, const struct run *run, const char *path,
				    const struct pairlist *from, const struct pairlist *to)
{
	struct pairlist before = harmful_among(arena, run, path, from),
			after = harmful_among(arena, run, path, to);

	return git_config_differences(arena, &before, &after);
}

bool git_settings_run(struct packs *store, const struct run *run, const struct change *change)
{
	auto_arena struct arena arena = { 0 };
	struct pairlist from = { 0 }, to = { 0 };
	struct bytes text;

	return !git_settings_parse(&arena, store, change->from, &text, &from) ||
	       !git_settings_parse(&arena, store, change->to, &text, &to) ||
	       git_settings_harmful(&arena, run, change->path, &from, &to).len;
}
