/* What a repository's settings and hooks make git run. */
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/unread.h"
#include "runtime/survey/git/git.h"
#include "spec/paths/builtin.h"
#include "spec/paths/guard_plan.h"

#define ORIGIN "built in: git runs what it holds"

enum {
	INCLUDED_FILES_MAX = 256
};

static const struct path_rule protection = { .effect = EFFECT_PROTECT, .origin = ORIGIN, .shadow = true };
/* The protection of the same path follows it, and makes a shadow of it. */
static const struct path_rule for_shadow = { .effect = EFFECT_WRITE, .origin = ORIGIN, .idmap = true };

void git_allow_shadows(struct files_survey *survey, const char *dir)
{
	static const char *const names[] = { "config", "hooks" };

	array_each(name, names) {
		struct resolved found = files_resolve(survey, path_join(survey->arena, dir, *name));
		struct path_rule rule = protection;

		rule.git_config = name == names;
		if (found.links.len || found.kind == KIND_ABSENT)
			continue;
		files_add_found(survey, &found, for_shadow);
		files_add_found(survey, &found, rule);
	}
}

/* As git expands a path. */
static const char *expand(struct files_survey *survey, const char *base, const char *text)
{
	size_t len = strcspn(text, "/");
	const struct passwd *account =
		text[0] == '~' && len > 1 ? getpwnam(arena_copy(survey->arena, text + 1, len - 1)) : NULL;

	return account ? path_join(survey->arena, account->pw_dir, text + len)
		       : files_expand(survey->arena, survey->facts, base, text);
}

static int read_settings(struct files_survey *survey, const char *file, struct pairlist *settings)
{
	struct bytes text;

	if (git_read_file(survey->arena, file, &text) < 0 || git_config_parse(survey->arena, text, settings))
		return 0;
	err_msg(survey->err, EINVAL, "cannot read all of %s as git settings, to protect what they name",
		file);
	return err_remedy(survey->err,
			  "look in it for a syntax error, a NUL byte or a very long section name");
}

static int too_many_includes(struct files_survey *survey, const char *path)
{
	err_msg(survey->err, E2BIG, "the git settings in %s come from more than %d files", path,
		INCLUDED_FILES_MAX);
	return err_remedy(survey->err, "include fewer, and none that includes itself");
}

int git_protect_config(struct files_survey *survey, const char *path, struct pairlist *config)
{
	struct path_rule rule = {
		.effect = EFFECT_PROTECT, .origin = ORIGIN, .shadow = true, .git_config = true
	};
	struct strlist files = { 0 };

	vec_push(survey->arena, &files, path);
	for (size_t i = 0; i < files.len; i++) {
		const char *file = files.items[i];
		struct resolved found = files_add(survey, file, rule);

		if (found.blocked)
			unread_if_closed(found.path, S_IXUSR);
		if (found.kind != KIND_FILE)
			continue;
		struct pairlist settings = { 0 };

		/* The shadow that a sandbox around ours has given it. */
		if (text_after(found.path, SHADOWS_FOLDER))
			files_add(survey, found.path, for_shadow);

		TRY(read_settings(survey, file, &settings));
		vec_each(setting, &settings) {
			vec_push(survey->arena, config, *setting);
			if (!streq(setting->key, "include.path") &&
			    !git_key_is(setting->key, "includeif.*.path"))
				continue;
			const char *included =
				expand(survey, path_parent(survey->arena, file), setting->value);

			if (strlist_has(&files, included))
				continue;
			if (files.len == INCLUDED_FILES_MAX)
				return too_many_includes(survey, path);
			vec_push(survey->arena, &files, included);
		}
	}
	return 0;
}

static int read_global_config(struct git_survey *git)
{
	struct files_survey *survey = git->survey;
	const char *xdg = getenv("XDG_CONFIG_HOME");
	const char *files[] = {
		"/etc/gitconfig",
		path_join(survey->arena, survey->home, ".gitconfig"),
		xdg && *xdg == '/' ? path_join(survey->arena, xdg, "git/config")
				   : path_join(survey->arena, survey->home, ".config/git/config"),
		getenv("GIT_CONFIG_GLOBAL"),
	};

	array_each(file, files)
		if (!git->has_global && *file && **file == '/')
			TRY(git_protect_config(survey, *file, &git->global));
	git->has_global = true;
	return 0;
}

static void protect_hooks(struct files_survey *survey, const char *folder, const char *checkout)
{
	struct resolved found = files_add(survey, folder, protection);
	bool installed = false;

	if (found.blocked)
		unread_if_closed(found.path, S_IXUSR);
	if (found.kind != KIND_FOLDER || found.blocked)
		return;
	/* husky's hooks, in "_", run the scripts in the folder above. */
	if (text_ends_with(found.path, "/_"))
		files_add(survey, path_parent(survey->arena, found.path), protection);
	/* Closing the folder turns its hooks off, and the command cannot open it again. */
	if (access(found.path, X_OK) < 0 && errno == EACCES)
		return;
	struct strlist hooks = git_list_folder(survey->arena, found.path);

	vec_each(hook, &hooks) {
		if (text_ends_with(*hook, ".sample"))
			continue;
		installed = true;
		if (files_resolve(survey, *hook).links.len)
			files_add(survey, *hook, protection);
	}
	if (installed)
		files_add_each(survey, checkout, hook_manager_files, protection);
}

static void protect_script(struct files_survey *survey, const char *path)
{
	struct resolved found = files_resolve(survey, path);

	if (found.kind == KIND_FILE)
		files_add_found(survey, &found, protection);
	else if (found.blocked && files_access(survey, found.path) == ACCESS_WRITE)
		unread_if_closed(found.path, S_IXUSR);
}

/* Any word of a command that names a file may be its script. A shell may put the checkout or the home before
 * it. */
static void protect_command(struct files_survey *survey, const char *command, const char *checkout)
{
	char *rest = arena_strdup(survey->arena, command);

	for (const char *word; (word = strsep(&rest, " \t\n!\"'`;&|=()<>{}"));) {
		if (!strpbrk(word, "/."))
			continue;
		protect_script(survey, expand(survey, checkout, word));
		if (!strpbrk(command, "$`") || !strchr(word, '/'))
			continue;
		protect_script(survey, path_join(survey->arena, checkout, strchr(word, '/')));
		protect_script(survey, path_join(survey->arena, survey->home, strchr(word, '/')));
	}
}

static void protect_named(struct files_survey *survey, const struct pairlist *config, const char *checkout)
{
	vec_each(setting, config) {
		if (!*setting->value || text_after(setting->key, "include"))
			continue;
		if (streq(setting->key, "core.hookspath"))
			protect_hooks(survey, expand(survey, checkout, setting->value), checkout);
		else if (streq(setting->key, "init.templatedir"))
			files_add(survey, expand(survey, checkout, setting->value), protection);
		else if (git_setting_risk(setting) == GIT_MAY_RUN)
			protect_command(survey, setting->value, checkout);
	}
}

int git_protect_programs(struct git_survey *git, const char *dir, const char *checkout,
			 const struct pairlist *config)
{
	protect_hooks(git->survey, path_join(git->survey->arena, dir, "hooks"), checkout);
	protect_named(git->survey, config, checkout);
	TRY(read_global_config(git));
	protect_named(git->survey, &git->global, checkout);
	return 0;
}
