/* The paths and patterns that the policy names. */
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/walk.h"
#include "runtime/survey/paths/paths.h"
#include "spec/paths/mounts.h"

enum {
	MATCHES_MAX = 10 * VIEW_MOUNTS_MAX
};

struct path_rule files_policy_rule(enum path_effect effect, const char *origin)
{
	return (struct path_rule){
		.effect = effect,
		.rank = RANK_POLICY,
		.origin = origin ? origin : "the policy",
		.idmap = !effect_denies(effect),
	};
}

int files_find_workspace(struct files_survey *survey)
{
	const char *text = survey->request->policy.filesystem.workspace;
	const char *path = files_expand(survey->arena, survey->facts, survey->facts->cwd, text ? text : ".");
	struct resolved found =
		survey->facts->image
			? files_resolve(survey, path)
			: files_add(survey, path, files_policy_rule(EFFECT_WRITE, "the workspace"));

	survey->files->workspace = found.path;
	if ((survey->facts->image && !text) ||
	    (found.kind == KIND_FOLDER && !found.blocked && !path_is_kernels(found.path)))
		return 0;
	err_msg(survey->err, ENOENT, "the workspace %s is not a folder that can be used",
		path_absolute(survey->arena, "/", path));
	return err_remedy(survey->err, "create it, or set filesystem.workspace to another");
}

static bool is_standard_device(const char *path)
{
	static const char *const names[] = { "null", "zero", "full", "random", "urandom", "tty",
					     "pts",  "ptmx", "fd",   "stdin",  "stdout",  "stderr" };

	array_each(name, names)
		if (text_after(path, "/dev/") && streq(path + strlen("/dev/"), *name))
			return true;
	return false;
}

int files_add_named(struct files_survey *survey, const char *path, struct path_rule rule)
{
	bool denies = effect_denies(rule.effect);

	if (!denies && is_standard_device(path))
		return 0;
	struct resolved found = files_add(survey, path, rule);
	bool link_in_workspace = found.links.len && !path_is_kernels(path);

	if (path_is_kernels(found.path) && !(denies && link_in_workspace)) {
		err_msg(survey->err, EINVAL,
			"%s: no path rule can apply to %s: the sandbox has its own /proc and /dev",
			rule.origin, found.path);
		return err_remedy(survey->err, "remove the rule; --device passes a device");
	}
	return 0;
}

static int add_pattern(struct files_survey *survey, const char *workspace, const char *text, size_t base_len,
		       struct path_rule rule, struct pattern_state *patterns)
{
	const char *whole = files_expand(survey->arena, survey->facts, workspace, text);
	const char *base = files_expand(survey->arena, survey->facts, workspace,
					arena_copy(survey->arena, text, base_len));
	struct path_rule *owner = arena_new(survey->arena, struct path_rule);
	const struct pattern_part *pattern;

	/* Names such as "[id]" are common enough, so what exists under the very text counts too. */
	struct resolved literal = files_resolve(survey, whole);

	if (literal.kind != KIND_ABSENT && !literal.blocked)
		TRY(files_add_named(survey, whole, rule));

	/* The links on the way to the base are kept, shown and checked as for a plain path. */
	struct resolved found = files_add_links(survey, base, &rule);

	if (found.blocked)
		return effect_denies(rule.effect) ? files_add_named(survey, base, rule) : 0;
	*owner = rule;
	owner->origin = arena_strdup(survey->arena, rule.origin); /* for the guard */
	if (pattern_compile(survey->arena, found.path, text + base_len, owner, &pattern, survey->err) < 0)
		return err_prefix(survey->err, "%s: %s", rule.origin, text);
	pattern_begin(survey->arena, patterns, pattern);
	if (rule.effect == EFFECT_PROTECT)
		pattern_begin(survey->arena, &survey->files->write_denials, pattern);
	return 0;
}

static int add_text(struct files_survey *survey, const char *from, const char *text, struct path_rule rule,
		    struct pattern_state *patterns)
{
	long base_len = pattern_base_len(text);

	if (base_len >= 0)
		return add_pattern(survey, from, text, (size_t)base_len, rule, patterns);
	return files_add_named(survey, files_expand(survey->arena, survey->facts, from, text), rule);
}

/* What TEXT names from VOLUME's source, or NULL. A relative denial would do nothing if no volume held its
 * start. */
static const char *within_volume(struct files_survey *survey, const struct volume *volume, const char *text,
				 bool denies)
{
	if (volume->kind != VOLUME_BIND || streq(volume->source, volume->target))
		return NULL;
	if (text[0] == '/')
		return path_within(text, volume->target) && (denies || !files_volume_of(survey, text))
			       ? path_move(survey->arena, text, volume->target, ".")
			       : NULL;
	return denies && text[0] != '~' && survey->facts->image &&
			       !files_volume_of(survey, survey->files->workspace)
		       ? text
		       : NULL;
}

/* A rule may name a volume's files as the host does, or as the command does. */
static int add_entry(struct files_survey *survey, const struct entry *entry, enum path_effect effect,
		     struct pattern_state *patterns)
{
	struct path_rule rule = files_policy_rule(effect, entry->origin);
	const char *text = pattern_trim(survey->arena, entry->text);
	bool denies = effect_denies(effect), on_host = true;

	if (!*text)
		return err_msg(survey->err, EINVAL, "%s: the path is empty", rule.origin);
	vec_each(volume, &survey->files->volumes) {
		const char *rest = within_volume(survey, volume, text, denies);

		if (rest)
			TRY(add_text(survey, volume->source, rest, rule, patterns));
		on_host &= denies || !rest || streq(volume->target, "/");
	}
	return on_host ? add_text(survey, survey->files->workspace, text, rule, patterns) : 0;
}

static int add_match(void *context, const struct walk_match *match)
{
	struct files_survey *survey = context;
	struct path_rule rule = *(const struct path_rule *)match->owner;

	if (match->detour)
		return 0;
	if (survey->rules.len > MATCHES_MAX) {
		err_msg(survey->err, E2BIG, "%s: the patterns match more than %d paths", rule.origin,
			MATCHES_MAX);
		return err_remedy(survey->err, "name whole folders in their place");
	}
	if (match->unread && effect_denies(rule.effect)) {
		rule.path = arena_strdup(survey->arena, match->path);
		vec_push(survey->arena, &survey->unread, rule);
	}
	/* The command may have made this link, so it grants nothing. */
	if (effect_denies(rule.effect) || (!match->unread && match->kind != KIND_LINK))
		files_add(survey, match->path, rule);
	return 0;
}

static int add_lists(struct files_survey *survey)
{
	const struct filesystem_policy *policy = &survey->request->policy.filesystem;
	const struct {
		const struct entries *entries;
		enum path_effect effect;
	} lists[] = {
		{ &policy->allow_write, EFFECT_WRITE },	   { &policy->allow_read, EFFECT_SHOW },
		{ &policy->allow_sockets, EFFECT_SOCKET }, { &policy->deny_write, EFFECT_PROTECT },
		{ &policy->deny_read, EFFECT_HIDE },
	};
	struct pattern_state patterns = { 0 };

	array_each(list, lists)
		vec_each(entry, list->entries)
			TRY(add_entry(survey, entry, list->effect, &patterns));
	return walk_patterns(&patterns, add_match, survey);
}

static void add_credentials(struct files_survey *survey)
{
	struct path_rule hidden = { .effect = EFFECT_HIDE,
				    .rank = RANK_LOCKED,
				    .origin = "a credential with hosts" };

	vec_each(path, &survey->facts->credential_files) {
		files_add(survey, *path, files_policy_rule(EFFECT_SHOW, "a credential file"));
		files_add(survey, *path, files_policy_rule(EFFECT_PROTECT, "a credential file"));
	}
	vec_each(credential, &survey->request->policy.credentials) {
		if (!credential->file || !credential->hosts.len)
			continue;
		const char *path = policy_path(survey->arena, &survey->request->policy, survey->facts->home,
					       survey->facts->cwd, credential->file);
		struct path_rule way = files_policy_rule(EFFECT_SHOW, credential->origin);

		/* The stand-in is mounted where the links lead. */
		files_add_links(survey, path, &way);
		files_add(survey, path, hidden);
		files_add(survey, path,
			  (struct path_rule){ .effect = EFFECT_CONTENT, .origin = credential->origin });
	}
}

/* A denial falls on the whole of a folder that cannot be listed, but a grant further down would outrank it.
 */
static int check_unread(struct files_survey *survey, const struct path_rule *denial)
{
	vec_each(grant, &survey->rules) {
		bool opens = grant->effect == EFFECT_WRITE ||
			     (denial->effect == EFFECT_HIDE &&
			      (grant->effect == EFFECT_SHOW || grant->effect == EFFECT_SOCKET));

		if (!opens || grant->rank != RANK_POLICY || grant->kind != KIND_FOLDER ||
		    !path_within(grant->path, denial->path) || streq(grant->path, denial->path))
			continue;
		err_msg(survey->err, EACCES, "%s: cannot look for matches in %s, as %s cannot be listed",
			denial->origin, grant->path, denial->path);
		return err_remedy(survey->err, "make that folder readable, or start the pattern below it");
	}
	return 0;
}

int files_survey_policy(struct files_survey *survey)
{
	struct path_rule state = files_policy_rule(EFFECT_WRITE, "a preset's state folder");

	TRY(add_lists(survey));
	add_credentials(survey);
	state.unlocks = true;
	vec_each(dir, &survey->facts->state_dirs)
		files_add(survey, *dir, state);
	vec_each(denial, &survey->unread)
		TRY(check_unread(survey, denial));
	return 0;
}
