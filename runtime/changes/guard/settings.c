#include "runtime/changes/guard/settings.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/resolve.h"

static bool has_setting(const struct pairlist *settings, const struct pair *wanted)
{
	vec_each(setting, settings)
		if (streq(setting->key, wanted->key) && streq(setting->value, wanted->value))
			return true;
	return false;
}

/* git writes files wherever core.worktree leads, so only a submodule's own checkout will do. */
static bool points_back(struct arena *arena, const char *dir, const char *value)
{
	struct resolver resolver = { .arena = arena };
	struct resolved pointer =
		resolve_path(&resolver, path_join(arena, path_absolute(arena, dir, value), ".git"));
	const char *target = pointer.links.len ? NULL : git_read_pointer(arena, pointer.path, "gitdir: ");

	return target && streq(resolve_path(&resolver, target).path, dir);
}

static bool is_harmless(struct arena *arena, const struct guard *guard, const char *dir,
			const struct pair *setting)
{
	return git_setting_harmless(setting, dir, &guard->plan->files->view) &&
	       (!streq(setting->key, "core.worktree") || points_back(arena, dir, setting->value));
}

/* Sorts the file's settings. Returns the key of the first risky one, "" if it cannot be read as a whole, or
 * NULL. */
static const char *sort_settings(struct arena *arena, const struct guard *guard, const char *path,
				 struct bytes trusted, struct pairlist *harmless)
{
	struct pairlist settings = { 0 }, known = { 0 };
	const char *dir = path_parent(arena, path);
	struct bytes text;
	struct stat about;

	if (lstat(path, &about) < 0)
		return errno == ENOENT || errno == ENOTDIR ? NULL : "";
	if (!S_ISREG(about.st_mode) || git_read_file(arena, path, &text) < 0)
		return "";
	const char *risk = git_config_parse(arena, text, &settings) ? NULL : "";

	if (trusted.data)
		git_config_parse(arena, trusted, &known);
	vec_each(setting, &settings) {
		if (is_harmless(arena, guard, dir, setting))
			vec_push(arena, harmless, *setting);
		else if (!risk && !has_setting(&known, setting))
			risk = setting->key;
	}
	return risk;
}

bool settings_risky(const struct guard *guard, const char *path, struct bytes trusted)
{
	auto_arena struct arena arena = { 0 };
	struct pairlist harmless = { 0 };

	return sort_settings(&arena, guard, path, trusted, &harmless) != NULL;
}

void settings_replace(struct guard *guard, const char *path, struct bytes trusted)
{
	auto_arena struct arena arena = { 0 };
	struct pairlist harmless = { 0 };
	const char *risk = sort_settings(&arena, guard, path, trusted, &harmless),
		   *name = strrchr(path, '/') + 1;
	auto_fd int dir = open_no_links(AT_FDCWD, path_parent(&arena, path), O_PATH | O_DIRECTORY, 0);
	struct stat owner;
	struct err err;

	quarantine(guard, path,
		   risk && *risk
			   ? arena_printf(&arena,
					  "gained the setting %.100s, which may make git run a program", risk)
			   : "cannot be read as git settings");
	if (dir < 0 || fstat(dir, &owner) < 0)
		return;
	if (file_create(dir, name, trusted.data ? trusted : git_config_format(&arena, &harmless), 0600,
			&err) < 0)
		guard_tell(guard, "%s: %s", path, err.cause);
	else if (geteuid() != owner.st_uid &&
		 fchownat(dir, name, owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW) < 0)
		guard_tell(guard, "cannot give %s back to its owner: %s", path, strerror(errno));
}
