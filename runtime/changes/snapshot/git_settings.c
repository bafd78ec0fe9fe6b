#include "runtime/changes/snapshot/git_settings.h"

#include <string.h>

#include "base/path.h"
#include "spec/git/config.h"

bool git_settings_parse(struct arena *arena, struct packs *store, const struct node *node, struct bytes *text,
			struct pairlist *settings)
{
	return (!node || (S_ISREG(node->is.mode) && node->is.size <= GIT_CONFIG_MAX)) &&
	       packs_read(store, arena, node, text) == 0 && git_config_parse(arena, *text, settings);
}

/* A submodule's folder names its checkout, by way of ".." parts only at the front. */
static bool is_harmless(struct arena *arena, const struct run *run, const char *dir,
			const struct pair *setting)
{
	enum git_risk risk = git_setting_risk(setting);

	if (risk != GIT_WORK_TREE)
		return risk == GIT_HARMLESS;
	return !strstr(setting->value + strspn(setting->value, "./"), "..") &&
	       run_root_of(run, path_absolute(arena, dir, setting->value));
}

static struct pairlist harmful_among(struct arena *arena, const struct run *run, const char *path,
				     const struct pairlist *settings)
{
	struct pairlist harmful = { 0 };

	vec_each(setting, settings)
		if (!is_harmless(arena, run, path_parent(arena, path), setting))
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
