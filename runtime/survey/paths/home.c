/* The home folder: its three modes, its credential stores, its caches and its start-up files. */
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/unread.h"
#include "runtime/survey/paths/paths.h"
#include "spec/oci/bundle.h"
#include "spec/paths/builtin.h"

/* Under sudo, $HOME may be another account's. */
static bool is_ours(const struct files_survey *survey, const char *path)
{
	struct stat about;

	return stat(path, &about) == 0 && about.st_uid == survey->facts->uid;
}

static const char *scratch_obstacle(struct files_survey *survey, const char *path, bool stacked)
{
	if (survey->facts->real_root && !streq(survey->facts->bundle_dir, BUNDLE_STAGE))
		return "the command could not write to a bundle that root owns";
	return files_overlay_obstacle(survey, path, stacked);
}

static int add_home(struct files_survey *survey, const struct resolved *home)
{
	enum home_mode mode = survey->request->policy.filesystem.home;
	struct path_rule rule = { .effect = EFFECT_SHOW, .origin = "built in: the home folder" };

	rule.idmap = survey->facts->real_root && is_ours(survey, home->path) &&
		     !files_idmap_obstacle(survey, home->path);
	if (mode == HOME_EMPTY) {
		rule.effect = EFFECT_PRIVATE;
		rule.origin = "home: empty";
	} else if (mode == HOME_SCRATCH) {
		const char *obstacle = scratch_obstacle(survey, home->path, true);

		rule.effect = EFFECT_SCRATCH;
		rule.origin = "home: scratch";
		if (obstacle) {
			err_msg(survey->err, ENOTSUP, "cannot make %s scratch space: %s", home->path,
				obstacle);
			return err_remedy(survey->err,
					  "use 'home: empty', with allow_read for what the command needs");
		}
	}
	files_add(survey, survey->facts->home, rule);
	return 0;
}

/* Setting $HOME must not lay the real one's keys open. A look-up through NSS would take a millisecond. */
static const char *find_account_home(struct files_survey *survey)
{
	auto_file FILE *accounts = fopen("/etc/passwd", "re");

	for (const struct passwd *account; accounts && (account = fgetpwent(accounts));) {
		if (account->pw_uid != survey->facts->uid || !account->pw_dir || account->pw_dir[0] != '/')
			continue;
		if (streq(account->pw_dir, survey->facts->home))
			return NULL;
		struct resolved home = files_resolve(survey, account->pw_dir);

		/* The denials then fall on the closed folder, which its owner could open from inside. */
		if (home.blocked)
			return path_absolute(survey->arena, "/", account->pw_dir);
		return home.kind == KIND_FOLDER && !streq(home.path, "/") && !streq(home.path, survey->home)
			       ? home.path
			       : NULL;
	}
	if (!accounts || ferror(accounts))
		unread_note(accounts ? EIO : errno, "/etc/passwd");
	return NULL;
}

int files_survey_home(struct files_survey *survey)
{
	struct resolved home = files_resolve(survey, survey->facts->home);
	bool usable = home.kind == KIND_FOLDER && !home.blocked;

	survey->home = usable ? home.path : path_absolute(survey->arena, "/", survey->facts->home);
	survey->account_home = find_account_home(survey);
	if (survey->facts->image)
		return 0;
	if (usable && !streq(home.path, "/"))
		return add_home(survey, &home);
	if (survey->request->policy.filesystem.home == HOME_READ_ONLY)
		return 0;
	err_msg(survey->err, ENOENT, "filesystem.home needs a home folder, and %s is none",
		survey->facts->home);
	return err_remedy(survey->err, "set HOME to a folder of your own");
}

/* NAME's path, moved as $XDG_CONFIG_HOME or its like moves it; or NULL if none does. */
static const char *moved_path(struct files_survey *survey, const char *name)
{
	static const struct pair bases[] = {
		{ ".config", "XDG_CONFIG_HOME" },    { ".cache", "XDG_CACHE_HOME" },
		{ ".local/share", "XDG_DATA_HOME" }, { ".cargo", "CARGO_HOME" },
		{ ".gnupg", "GNUPGHOME" },	     { ".claude", "CLAUDE_CONFIG_DIR" },
		{ ".codex", "CODEX_HOME" },	     { ".hermes", "HERMES_HOME" },
	};

	array_each(base, bases) {
		const char *value = path_within(name, base->key) ? getenv(base->value) : NULL;

		if (value && value[0] == '/')
			return path_join(survey->arena, value, name + strlen(base->key));
	}
	return NULL;
}

static bool in_state_dir(const struct files_survey *survey, const char *path)
{
	vec_each(dir, &survey->facts->state_dirs)
		if (path_within(path, *dir))
			return true;
	return false;
}

static void add_in_home(struct files_survey *survey, const char *const *names, struct path_rule rule)
{
	files_add_each(survey, survey->home, names, rule);
	if (survey->account_home)
		files_add_each(survey, survey->account_home, names, rule);
	for (; *names; names++) {
		const char *moved = moved_path(survey, *names);

		if (moved && !in_state_dir(survey, moved))
			files_add(survey, moved, rule);
	}
}

static void add_cache(struct files_survey *survey, const char *path)
{
	struct resolved found = files_resolve(survey, path);
	const struct place *place = view_lookup(&survey->files->view, found.path);
	struct path_rule rule = { .effect = EFFECT_SCRATCH, .origin = "built in: a cache folder" };

	if (found.kind != KIND_FOLDER || found.blocked || place->access != ACCESS_READ ||
	    effect_denies(place->rule->effect) || path_within(survey->home, found.path))
		return;
	/* With nothing to show, a tmpfs does the same at a third of the cost. */
	if (scratch_obstacle(survey, found.path, false) || (survey->facts->real_root && !place->idmap) ||
	    folder_is_empty(found.path) || access(found.path, F_OK) < 0)
		rule.effect = EFFECT_PRIVATE;
	files_add(survey, path, rule);
}

int files_survey_caches(struct files_survey *survey)
{
	static const char *const made_on_first_use[] = { ".cache", ".npm" };

	if (files_access(survey, survey->home) != ACCESS_READ || streq(survey->home, "/"))
		return 0;
	/* A read-only home has no room for a new mount point. If none can be made, the host has no cache
	 * either. */
	array_each(name, made_on_first_use) {
		struct resolved found = files_resolve(survey, path_join(survey->arena, survey->home, *name));

		if (found.kind == KIND_ABSENT && !found.links.len && is_ours(survey, survey->home))
			files_wish_for(survey, &found, S_IFDIR | 0700);
	}
	for (const char *const *name = cache_folders; *name; name++) {
		const char *moved = moved_path(survey, *name);

		add_cache(survey, path_join(survey->arena, survey->home, *name));
		if (moved)
			add_cache(survey, moved);
	}
	return 0;
}

int files_survey_dotfiles(struct files_survey *survey)
{
	add_in_home(survey, credential_stores,
		    (struct path_rule){ .effect = EFFECT_HIDE, .origin = "built in: a credential store" });
	/* Even in a read-only home, one of these may be a link into the workspace. */
	add_in_home(survey, home_startup_files,
		    (struct path_rule){ .effect = EFFECT_PROTECT,
					.origin = "built in: the host runs what it holds" });
	return 0;
}
