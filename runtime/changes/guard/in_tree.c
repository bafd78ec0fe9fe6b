/* A file of git's settings in a working tree, where git would see the link to its shadow. */
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/changes/index.h"
#include "runtime/changes/snapshot/ignore.h"
#include "runtime/hostfs/git_files.h"

static const struct ignore *with_rules(struct arena *arena, const struct ignore *rules, const char *folder,
				       const char *name)
{
	struct bytes text;

	return git_read_file(arena, path_join(arena, folder, name), &text) < 0
		       ? rules
		       : ignore_add(arena, rules, folder, text.data);
}

static bool is_ignored(struct arena *arena, const char *folder, const char *path)
{
	const struct ignore *rules = with_rules(arena, NULL, folder, ".git/info/exclude");

	while (!streq(folder, path)) {
		rules = with_rules(arena, rules, folder, ".gitignore");
		folder = arena_copy(arena, path, (size_t)(strchrnul(path + strlen(folder) + 1, '/') - path));
		if (ignore_has_folder(rules, folder))
			return true;
	}
	return false;
}

void in_tree_begin(struct guard *guard, struct watched *watched)
{
	auto_arena struct arena arena = { 0 };
	const char *path = watched->plan.path, *name;
	struct repository *repository =
		watched->plan.writable && !strstr(path, "/.git/") ? repository_of(guard, path, &name) : NULL;
	const char *dir = repository ? repository_git_dir(guard, &arena, repository) : NULL;

	if (!dir || git_is_repository(&arena, path_parent(&arena, path)))
		return;
	watched->tracked = index_get_skipped(dir, name) >= 0;
	watched->read_only = !watched->tracked && !is_ignored(&arena, repository->checkout, path);
	if (watched->read_only)
		guard_tell(guard,
			   "%s holds git settings, and git neither tracks nor ignores it, so it is "
			   "read-only; to write there, commit it or list it in .gitignore",
			   path);
}

void in_tree_explain(struct guard *guard)
{
	vec_each(each, &guard->watched) {
		if (!(*each)->tracked || (*each)->explained)
			continue;
		(*each)->explained = true;
		guard_tell(guard,
			   "%s holds git settings, so git cannot replace it in the sandbox; if git refuses "
			   "over \"local changes\" to it, run that command outside",
			   (*each)->plan.path);
	}
}
