#include "runtime/survey/git/layout.h"

#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/unread.h"

const char *layout_below(struct git_survey *git, const char *folder, const char *name)
{
	return path_join(git->survey->arena, folder, name);
}

bool layout_is_writable(const struct git_survey *git, const char *path)
{
	vec_each(granted, &git->granted)
		if (path_within(path, *granted))
			return true;
	return files_access(git->survey, path) == ACCESS_WRITE;
}

const char *layout_find(struct git_survey *git, const char *path, enum path_kind kind)
{
	struct resolved found = path ? files_resolve(git->survey, path) : (struct resolved){ 0 };

	if (found.blocked && layout_is_writable(git, found.path))
		unread_if_closed(found.path, S_IXUSR);
	return path && found.kind == kind && !found.blocked ? found.path : NULL;
}

bool layout_is_plain_folder(struct git_survey *git, const char *path)
{
	const char *found = layout_find(git, path, KIND_FOLDER);

	return found && streq(found, path);
}

const char *layout_common_dir(struct git_survey *git, const char *dir)
{
	return layout_find(git, git_read_pointer(git->survey->arena, layout_below(git, dir, "commondir"), ""),
			   KIND_FOLDER);
}

const char *layout_named_checkout(struct git_survey *git, const char *dir)
{
	struct arena *arena = git->survey->arena;
	const char *pointer = git_read_pointer(arena, layout_below(git, dir, "gitdir"), "");

	if (pointer)
		return text_ends_with(pointer, "/.git")
			       ? layout_find(git, path_parent(arena, pointer), KIND_FOLDER)
			       : NULL;
	struct pairlist config = git_read_config(arena, layout_below(git, dir, "config"));
	const char *tree = pairlist_get(&config, "core.worktree");

	if (!tree) {
		config = git_read_config(arena, layout_below(git, dir, "config.worktree"));
		tree = pairlist_get(&config, "core.worktree");
	}
	return tree ? layout_find(git, tree[0] == '/' ? tree : layout_below(git, dir, tree), KIND_FOLDER)
		    : NULL;
}
