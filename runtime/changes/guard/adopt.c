/* The host may name a new folder of hooks, or a script, while the command runs. The survey of git finds them.
 */
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/survey/git/git.h"

enum {
	ADOPTED_MAX = 1000
};

static bool is_unprotected(const struct guard *guard, const struct files_facts *now,
			   const struct path_rule *rule)
{
	const struct place *place = view_lookup(&guard->files->view, rule->path);

	if (!rule->shadow || place->access != ACCESS_WRITE || place->lifted)
		return false;
	vec_each(watched, &guard->watched)
		if ((*watched)->plan.shadow && path_within(rule->path, (*watched)->plan.path))
			return false;
	/* A new repository's own files may be anyone's, and screen.c sees to them. */
	vec_each(dir, &now->git_dirs)
		if (path_within(rule->path, *dir) && !strlist_has(&guard->files->git_dirs, *dir))
			return false;
	return true;
}

static void adopt(struct guard *guard, const struct path_rule *named, const struct watched_path *beside)
{
	struct path_rule *rule = arena_new(&guard->arena, struct path_rule);
	struct watched_path plan = *beside;

	*rule = *named;
	plan.rule = rule;
	plan.path = rule->path = arena_strdup(&guard->arena, named->path);
	plan.inner = path_move(&guard->arena, plan.path, beside->top, beside->inner_top);
	plan.present = false;
	struct watched *watched = guard_add(guard, plan);

	watch_way(guard, watched, true);
	shadow_take_base(guard, watched);
	watched->events = 1;
}

/* Once for each volume that shows it. */
static void adopt_everywhere(struct guard *guard, const struct path_rule *rule)
{
	const char *done = "";

	vec_each(path, &guard->plan->paths) {
		if (path->shadow && path->inner_top && path_within(rule->path, path->top) &&
		    !streq(path->inner_top, done)) {
			adopt(guard, rule, path);
			done = path->inner_top;
		}
	}
}

void adopt_named(struct guard *guard)
{
	auto_arena struct arena arena = { 0 };
	struct facts facts = { .uid = geteuid(), .home = guard->files->home };
	struct files_facts now = { .workspace = guard->files->workspace, .view = guard->files->view };
	struct err unused;
	struct files_survey survey = { &arena,	       .facts = &facts,	       .files = &now,
				       .err = &unused, .resolver = { &arena }, .home = facts.home };
	struct git_survey git = { &survey, .has_global = true };

	vec_each(checkout, &guard->files->checkouts)
		git_survey_folder(&git, *checkout);
	vec_each(rule, &survey.rules)
		if (guard->watched.len < guard->plan->paths.len + ADOPTED_MAX &&
		    is_unprotected(guard, &now, rule))
			adopt_everywhere(guard, rule);
}
