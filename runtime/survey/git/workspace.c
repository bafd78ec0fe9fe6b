/* The repository that the workspace belongs to: what is shown of it, and what a commit must write. */
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/survey/git/layout.h"

enum {
	ALTERNATES_MAX = 16
};

static void grant(struct git_survey *git, const char *path, enum path_effect effect)
{
	struct path_rule rule = { .effect = effect,
				  .origin = "built in: the workspace's repository",
				  .idmap = true };

	if (!layout_is_plain_folder(git, path))
		return;
	if (files_access(git->survey, git->survey->files->workspace) != ACCESS_WRITE)
		rule.effect = EFFECT_SHOW;
	files_add(git->survey, path, rule);
	if (rule.effect == EFFECT_WRITE)
		vec_push(git->survey->arena, &git->granted, path);
}

static void grant_shared(struct git_survey *git, const char *common)
{
	static const char *const shared[] = { "objects", "refs", "logs", "lfs", "reftable", "rr-cache" };
	const char *packed = layout_below(git, common, "packed-refs");
	struct resolved logs = files_resolve(git->survey, layout_below(git, common, "logs"));
	struct resolved found = files_resolve(git->survey, packed);

	/* git makes both when it first needs them, which it could not do from inside. */
	if (!logs.links.len)
		files_wish_for(git->survey, &logs, S_IFDIR | 0777);
	if (!found.links.len && files_could_make(git->survey, &found)) {
		vec_push(git->survey->arena, &git->survey->facts->needed,
			 { packed, S_IFREG | 0666,
			   .text = "# pack-refs with: peeled fully-peeled sorted \n" });
		found.kind = KIND_FILE;
	}
	if (found.kind == KIND_FILE && !found.links.len)
		git->survey->files->packed_refs = packed;
	grant(git, common, EFFECT_SHOW);
	array_each(name, shared)
		grant(git, layout_below(git, common, *name), EFFECT_WRITE);
	if (files_access(git->survey, git->survey->files->workspace) == ACCESS_WRITE &&
	    request_changes(git->survey->request) != CHANGES_REVIEW)
		git_allow_shadows(git->survey, common);
}

/* For a submodule, or a worktree inside its main checkout: the folder around TOP whose .git holds DIR. */
static void show_outer_checkout(struct git_survey *git, const char *top, const char *dir)
{
	const char *inner = strstr(dir, "/.git/");
	const char *outer = inner ? arena_copy(git->survey->arena, dir, (size_t)(inner - dir)) : "";

	if (*outer && path_within(top, outer) && !files_is_shared(git->survey, outer))
		grant(git, outer, EFFECT_SHOW);
}

/* The command can write the workspace's pointer, so only a repository that points back is granted. */
static void grant_repository(struct git_survey *git, const char *dir, const char *checkout)
{
	struct arena *arena = git->survey->arena;
	const char *named = layout_named_checkout(git, dir), *common = layout_common_dir(git, dir);

	if (!named || !streq(named, checkout) || !git_is_repository(arena, dir) ||
	    (common && (!streq(path_parent(arena, dir), layout_below(git, common, "worktrees")) ||
			!git_is_repository(arena, common)))) {
		vec_push(arena, &git->survey->files->warnings,
			 arena_printf(
				 arena,
				 "%s/.git leads to %s, which does not point back, so git cannot write there; "
				 "if it is yours, add --allow-write %s",
				 checkout, dir, dir));
		return;
	}
	grant(git, dir, EFFECT_WRITE);
	show_outer_checkout(git, checkout, dir);
	if (common)
		grant_shared(git, common);
}

/* The top of the checkout that git would find from the workspace; NULL if there is none, or it is not ours to
 * show. */
static const char *find_top(struct git_survey *git)
{
	struct files_survey *survey = git->survey;

	for (const char *folder = survey->files->workspace;; folder = path_parent(survey->arena, folder)) {
		const char *dot_git = layout_below(git, folder, ".git");
		bool own = streq(folder, survey->files->workspace);

		if (!own && files_is_shared(survey, folder))
			return NULL;
		if (files_resolve(survey, dot_git).kind != KIND_ABSENT)
			return own || files_is_ours(survey, dot_git) ? folder : NULL;
		if (streq(folder, "/"))
			return NULL;
	}
}

/* A command can write this file, so it opens nothing. */
static void note_alternates(struct git_survey *git, const char *dir)
{
	const char *objects = layout_below(git, layout_common_dir(git, dir) ?: dir, "objects");
	struct bytes text = { "" };

	git_read_file(git->survey->arena, layout_below(git, objects, "info/alternates"), &text);
	struct strlist lines = strlist_split(git->survey->arena, text.data, '\n');

	for (size_t i = 0; i < lines.len && i < ALTERNATES_MAX; i++)
		vec_push(git->survey->arena, &git->survey->relied_on,
			 path_from(git->survey->arena, objects, lines.items[i]));
}

int git_survey_workspace(struct git_survey *git)
{
	struct files_survey *survey = git->survey;
	const char *top = find_top(git), *dot_git = top ? layout_below(git, top, ".git") : NULL;
	const char *pointer = layout_find(git, dot_git, KIND_FILE)
				      ? git_read_pointer(survey->arena, dot_git, "gitdir: ")
				      : dot_git;
	const char *dir = layout_find(git, pointer, KIND_FOLDER);

	if (!dir)
		return 0;
	bool around = !streq(top, survey->files->workspace);

	if (around && !git_is_repository(survey->arena, dir))
		return 0;
	if (around)
		grant(git, top, EFFECT_SHOW);
	if (around && streq(dir, dot_git))
		grant(git, dir, EFFECT_WRITE);
	if (!streq(dir, dot_git) && (!layout_is_writable(git, dir) || layout_common_dir(git, dir)))
		grant_repository(git, dir, top);
	note_alternates(git, dir);
	return around && layout_is_writable(git, dir) ? git_survey_checkout(git, top) : 0;
}
