#include "runtime/survey/paths/paths.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/unread.h"

static int keep_view(struct files_survey *survey)
{
	arena_free(survey->draft);
	survey->files->view = view_build(survey->arena, &survey->rules);
	return 0;
}

static int (*const steps[])(struct files_survey *) = {
	files_survey_system,   /* private folders, and the mount table */
	files_survey_home,     /* by its mode */
	files_survey_policy,   /* the one walk is here */
	files_update_view,     /* what follows depends on what is granted */
	files_check_grants,    /* before anything is made on the host */
	files_survey_projects, /* start-up files and git */
	files_survey_dotfiles, /* credential stores */
	files_update_view,     /* a linked worktree brings grants of its own */
	files_survey_caches,   /* none that links into what is denied */
	files_survey_own,      /* state, policy files and the audit log */
	files_survey_aliases,  /* of all that is denied by now */
	files_survey_sockets,  /* those in sight */
	files_survey_root,     /* last, as it looks at every rule */
	keep_view,	       /* the final one */
	files_check_locked,    /* grants that did not take */
	files_survey_etc,      /* copies only what stays visible */
	files_check_program,   /* it may have ended up hidden */
};

int survey_files(struct surveyor *surveyor)
{
	auto_arena struct arena draft = { 0 };
	struct files_survey survey = {
		.arena = surveyor->arena,
		.draft = &draft,
		.request = surveyor->request,
		.facts = surveyor->facts,
		.files = arena_new(surveyor->arena, struct files_facts),
		.dry = surveyor->dry,
		.err = surveyor->err,
		.resolver = { .arena = surveyor->arena },
	};

	/* File times come from the coarse clock. */
	clock_gettime(CLOCK_REALTIME_COARSE, &survey.files->began);
	array_each(step, steps) {
		TRY((*step)(&survey));
		TRY(unread_check(survey.err)); /* before the next step makes anything on the host */
	}
	surveyor->facts->files = survey.files;
	return 0;
}

bool files_is_kernel_path(const char *path)
{
	return path_within(path, "/proc") || (path_within(path, "/dev") && !path_within(path, "/dev/shm"));
}

struct resolved files_add_links(struct files_survey *survey, const char *path, const struct path_rule *rule)
{
	struct resolved found = resolve_path(&survey->resolver, path);
	struct path_rule on_link = {
		.kind = KIND_LINK,
		.effect = effect_denies(rule->effect) ? EFFECT_KEEP_LINK : EFFECT_SHOW_LINK,
		.rank = rule->rank,
		.origin = rule->origin,
	};

	vec_each(link, &found.links) {
		on_link.path = link->key;
		on_link.target = link->value;
		if (!files_is_kernel_path(link->key))
			vec_push(survey->arena, &survey->rules, on_link);
	}
	return found;
}

struct resolved files_add(struct files_survey *survey, const char *path, struct path_rule rule)
{
	struct resolved found = files_add_links(survey, path, &rule);
	bool denies = effect_denies(rule.effect);

	/* Its owner can open a closed folder again from inside, so a denial falls on the whole of it. */
	if (found.loops || (found.blocked && !denies) || files_is_kernel_path(found.path))
		return found;
	rule.path = found.path;
	rule.kind = found.kind;
	rule.idmap &= survey->facts->real_root && !streq(found.path, "/");
	vec_push(survey->arena, &survey->rules, rule);
	return found;
}

void files_add_each(struct files_survey *survey, const char *folder, const char *const *names,
		    struct path_rule rule)
{
	for (; *names; names++)
		files_add(survey, path_join(survey->arena, folder, *names), rule);
}

struct resolved files_protect(struct files_survey *survey, const char *path, const char *origin)
{
	return files_add(survey, path, (struct path_rule){ .effect = EFFECT_PROTECT, .origin = origin });
}

int files_update_view(struct files_survey *survey)
{
	arena_free(survey->draft);
	survey->files->view = view_build(survey->draft, &survey->rules);
	return 0;
}

enum path_access files_access(const struct files_survey *survey, const char *path)
{
	return view_lookup(&survey->files->view, path)->access;
}

const char *files_expand(struct arena *arena, const struct facts *facts, const char *base, const char *text)
{
	if (text[0] == '~' && (!text[1] || text[1] == '/'))
		return path_join(arena, facts->home, text + 1);
	return path_from(arena, base, text);
}

struct path_verdict files_explain(struct arena *arena, const struct facts *facts, const char *path)
{
	struct resolver resolver = { .arena = arena };
	struct resolved found = resolve_path(&resolver, files_expand(arena, facts, facts->cwd, path));
	const struct place *place = view_lookup(&facts->files->view, found.path);

	return (struct path_verdict){
		.path = found.path,
		.access = place->access,
		.rule_path = place->rule->path,
		.origin = place->rule->origin,
		.quarantined = place->kind == KIND_ABSENT && place->access != ACCESS_WRITE &&
			       place_holder(place)->access == ACCESS_WRITE,
	};
}
