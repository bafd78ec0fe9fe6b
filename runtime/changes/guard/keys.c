/* Which changes to git's settings may reach the host. */
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/resolve.h"

enum {
	KEYS_MAX = 1000 /* that flow at once */
};

/* git writes files wherever core.worktree leads, so only a submodule's own checkout will do. */
static bool points_back(struct settings *file, const char *dir, const char *value)
{
	struct resolver resolver = { .arena = &file->arena };
	const char *checkout = path_absolute(&file->arena, dir, value);
	struct resolved pointer = resolve_path(&resolver, path_join(&file->arena, checkout, ".git"));
	const char *target =
		pointer.links.len ? NULL : git_read_pointer(&file->arena, pointer.path, "gitdir: ");

	return target && is_writable(file->guard, checkout) &&
	       streq(resolve_path(&resolver, target).path, dir);
}

/* A push there runs that repository's hooks. */
static bool is_safe_remote(struct settings *file, const char *dir, const char *value)
{
	const struct files_facts *files = file->guard->files;
	const char *url = text_after(value, "file://") ?: value;
	const char *checkout = text_ends_with(dir, "/.git") ? path_parent(&file->arena, dir) : NULL;

	if ((url[0] != '/' && (!checkout || url != value)) || strpbrk(url, "%~"))
		return false;
	struct resolved found =
		resolve_path(&(struct resolver){ &file->arena }, path_from(&file->arena, checkout, url));
	const struct place *place = view_lookup(&files->view, found.path);

	vec_each(link, &found.links)
		if (path_is_kernels(link->key) || is_writable(file->guard, link->key) ||
		    view_lookup(&files->view, link->key)->lock)
			return false;
	if (place->access == ACCESS_WRITE)
		return strlist_has(&files->git_dirs, found.path) ||
		       strlist_has(&files->git_dirs, path_join(&file->arena, found.path, ".git"));
	return !found.blocked && !found.loops && !place->lock && !path_is_kernels(found.path) &&
	       !is_writable(file->guard, arena_printf(&file->arena, "%s.git", found.path)) &&
	       !view_mount_below(&files->view, path_join(&file->arena, found.path, ".git"));
}

static bool is_harmless(struct settings *file, const struct pair *setting)
{
	const char *dir = path_parent(&file->arena, file->path);

	switch (git_setting_risk(setting)) {
	case GIT_HARMLESS:
		return true;
	case GIT_LOCAL_REMOTE:
		return is_safe_remote(file, dir, setting->value);
	case GIT_WORK_TREE:
		return points_back(file, dir, setting->value);
	default:
		return false;
	}
}

/* git takes a remote's name for a path if it has no URL. One that the host lacks must flow along. */
static bool has_url(struct settings *file, const struct pairlist *old, const struct pairlist *new,
		    const struct pair *setting)
{
	if (!git_key_names_remote(setting->key) || streq(setting->value, ".") ||
	    strpbrk(setting->value, "/:~"))
		return true;
	const char *key = arena_printf(&file->arena, "remote.%s.url", setting->value);
	bool found = false;

	vec_each(url, new) {
		if (streq(url->key, key) && !pairlist_get(old, key) && !is_harmless(file, url))
			return false;
		found |= streq(url->key, key);
	}
	return found;
}

static bool may_remove(struct settings *file, const struct pairlist *new, const char *key)
{
	vec_each(setting, new)
		if (git_key_names_remote(setting->key) &&
		    streq(key, arena_printf(&file->arena, "remote.%s.url", setting->value)))
			return false;
	return git_setting_risk(&(struct pair){ key, "host:" }) == GIT_HARMLESS;
}

void keys_sort(struct settings *file, const struct pairlist *old, const struct pairlist *new, bool dropping,
	       struct strlist *harmless, struct strlist *risky)
{
	struct strlist keys = git_config_differences(&file->arena, old, new);

	vec_each(key, &keys) {
		bool fine = keys.len <= KEYS_MAX &&
			    (dropping || pairlist_get(new, *key) || may_remove(file, new, *key));

		for (size_t i = 0; fine && i < new->len; i++)
			fine = !streq(new->items[i].key, *key) ||
			       (is_harmless(file, &new->items[i]) && has_url(file, old, new, &new->items[i]));
		vec_push(&file->arena, fine ? harmless : risky, *key);
	}
}
