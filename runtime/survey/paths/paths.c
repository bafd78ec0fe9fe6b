#include "runtime/survey/paths/paths.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/unread.h"

enum {
	USUAL_RULES = 512 /* a list that grows leaves its earlier copies in the arena */
};

/* The guard has the view, and not the policy. */
static int keep_view(struct files_survey *survey)
{
	vec_each(rule, &survey->rules)
		rule->origin = arena_strdup(survey->arena, rule->origin);
	arena_free(survey->draft);
	survey->files->view = view_build(survey->arena, &survey->rules);
	if (view_lookup(&survey->files->view, survey->home)->rule->effect != EFFECT_HOME)
		survey->files->project = NULL;
	return 0;
}

static const struct {
	int (*run)(struct files_survey *survey);
	bool host_only;
} steps[] = {
	{ files_survey_system }, /* the root, and the mount table */
	{ files_find_workspace },
	{ files_survey_home },	 /* by its mode */
	{ files_grant_volumes }, /* before the rules that may name their targets */
	{ files_survey_policy }, /* the one walk is here */
	{ files_update_view },	 /* what follows depends on what is granted */
	{ files_check_grants },
	{ files_survey_state },	   /* in place of a project's home */
	{ files_survey_roots },	   /* start-up files and git */
	{ files_survey_dotfiles }, /* credential stores */
	{ files_survey_toolchains, true },
	{ files_survey_shown_settings, true },
	{ files_survey_tools, true },  /* what PATH leads to */
	{ files_update_view },	       /* with those, and the grants of a repository */
	{ files_survey_caches, true }, /* none that links into what is denied */
	{ files_survey_browser, true },
	{ files_survey_own }, /* state, policy files and the audit log */
	{ files_survey_name_cache, true },
	{ files_survey_aliases },     /* of all that is denied by now */
	{ files_survey_sockets },     /* those in sight */
	{ files_survey_root },	      /* last, as it looks at every rule */
	{ keep_view },		      /* the final one */
	{ files_check_ceiling },      /* grants that pass it */
	{ files_place_volumes },      /* their sources may have ended up hidden */
	{ files_check_locked },	      /* grants that did not take */
	{ files_survey_etc, true },   /* copies only what stays visible */
	{ files_note_command, true }, /* it, or what it names, may be out of sight */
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
		.rules = { arena_alloc(surveyor->arena, USUAL_RULES * sizeof(struct path_rule)),
			   .cap = USUAL_RULES },
	};

	/* File times come from the coarse clock. */
	clock_gettime(CLOCK_REALTIME_COARSE, &survey.files->began);
	array_each(step, steps) {
		if (!step->host_only || !survey.facts->image)
			TRY(step->run(&survey));
		TRY(unread_check(survey.err));
	}
	surveyor->facts->files = survey.files;
	return files_survey_ssh_agent(&survey);
}

struct resolved files_resolve(struct files_survey *survey, const char *path)
{
	struct resolved found = resolve_path(&survey->resolver, path);

	vec_each(needed, &survey->facts->needed)
		if (found.kind == KIND_ABSENT && !found.loops && path_within(needed->path, found.path))
			found.kind = S_ISREG(needed->mode) && streq(needed->path, found.path) ? KIND_FILE
											      : KIND_FOLDER;
	return found;
}

bool files_could_make(struct files_survey *survey, const struct resolved *found)
{
	struct resolved above = *found;

	if (found->kind != KIND_ABSENT || found->loops)
		return false;
	while (above.kind == KIND_ABSENT)
		above = resolve_path(&survey->resolver, path_parent(survey->arena, above.path));
	if (above.kind != KIND_FOLDER || faccessat(AT_FDCWD, above.path, W_OK | X_OK, AT_EACCESS) == 0)
		return above.kind == KIND_FOLDER;
	if (errno != EROFS)
		unread_note_needing(
			errno, above.path,
			survey->files->view.len && files_access(survey, above.path) == ACCESS_WRITE ? S_IWUSR
												    : 0);
	return false;
}

void files_wish_for(struct files_survey *survey, struct resolved *found, mode_t mode)
{
	if (!files_could_make(survey, found))
		return;
	vec_push(survey->arena, &survey->facts->needed, { found->path, mode });
	found->kind = kind_of_mode(mode);
}

static void add_links(struct files_survey *survey, const struct resolved *found, const struct path_rule *rule)
{
	struct path_rule on_link = {
		.kind = KIND_LINK,
		.effect = effect_denies(rule->effect) ? EFFECT_KEEP_LINK : EFFECT_SHOW_LINK,
		.rank = rule->rank,
		.origin = rule->origin,
	};

	vec_each(link, &found->links) {
		on_link.path = link->key;
		on_link.target = link->value;
		if (!path_is_kernels(link->key))
			vec_push(survey->arena, &survey->rules, on_link);
	}
}

struct resolved files_add_links(struct files_survey *survey, const char *path, const struct path_rule *rule)
{
	struct resolved found = files_resolve(survey, path);

	add_links(survey, &found, rule);
	return found;
}

void files_add_found(struct files_survey *survey, const struct resolved *found, struct path_rule rule)
{
	add_links(survey, found, &rule);
	/* Its owner can open a closed folder again from inside, so a denial falls on the whole of it. */
	if (found->loops || (found->blocked && !effect_denies(rule.effect)) || path_is_kernels(found->path))
		return;
	rule.path = found->path;
	rule.kind = found->kind;
	rule.idmap &=
		survey->facts->real_root && !streq(found->path, "/") && !path_within(found->path, "/sys");
	vec_push(survey->arena, &survey->rules, rule);
}

struct resolved files_add(struct files_survey *survey, const char *path, struct path_rule rule)
{
	struct resolved found = files_resolve(survey, path);

	files_add_found(survey, &found, rule);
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
		.access = place->lock && place->lock->effect == EFFECT_HIDE ? ACCESS_HIDDEN : place->access,
		.rule_path = (place->lock ?: place->rule)->path,
		.origin = (place->lock ?: place->rule)->origin,
		.held = place->shadowed || (place->kind == KIND_ABSENT && place->access != ACCESS_WRITE &&
					    place_holder(place)->access == ACCESS_WRITE),
	};
}
