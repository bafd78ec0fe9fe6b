/* What would redirect the host's git, in each repository that the command can write to. */
#include "runtime/survey/git/git.h"

#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/unread.h"
#include "runtime/survey/git/layout.h"
#include "spec/git/index.h"

#define ORIGIN "built in: it tells git where its settings are"

enum {
	MODULE_NAME_DEPTH_MAX = 16
};

static int survey_git_dir(struct git_survey *git, const char *dir, const char *checkout);

static int survey_worktrees(struct git_survey *git, const char *dir)
{
	struct strlist worktrees = git_list_folder(git->survey->arena, layout_below(git, dir, "worktrees"));
	struct path_rule other = { .effect = EFFECT_PROTECT,
				   .origin = "built in: another worktree's",
				   .lapses = true };

	vec_each(worktree, &worktrees) {
		const char *checkout = layout_named_checkout(git, *worktree);

		if (checkout && layout_is_writable(git, checkout))
			TRY(git_survey_checkout(git, checkout));
		else
			files_add(git->survey, *worktree, other);
	}
	return 0;
}

/* A submodule's name may hold slashes, so its git folder can lie at any depth. */
static int survey_modules(struct git_survey *git, const char *folder, unsigned depth)
{
	struct strlist modules = git_list_folder(git->survey->arena, folder);

	vec_each(module, &modules) {
		if (!layout_is_plain_folder(git, *module))
			continue;
		if (depth == MODULE_NAME_DEPTH_MAX) {
			err_msg(git->survey->err, E2BIG, "a submodule's name has more than %d parts: %s",
				MODULE_NAME_DEPTH_MAX, *module);
			return err_remedy(git->survey->err,
					  "remove that folder, or give the submodule a shorter name");
		}
		if (!git_is_repository(git->survey->arena, *module)) {
			TRY(survey_modules(git, *module, depth + 1));
			continue;
		}
		const char *checkout = layout_named_checkout(git, *module);

		if (checkout && layout_is_writable(git, checkout))
			TRY(git_survey_checkout(git, checkout));
		TRY(survey_git_dir(git, *module, NULL));
	}
	return 0;
}

/* `git status` enters every repository that the index lists, whether or not .gitmodules does. */
static int survey_submodules(struct git_survey *git, const char *dir, const char *checkout,
			     const struct pairlist *config)
{
	struct strlist paths = { 0 };

	if (git_read_submodules(git->survey->arena, dir, config, &paths) == -EBADMSG) {
		err_msg(git->survey->err, EBADMSG,
			"cannot list the submodules in %s/index: it is damaged, or has more than %d", dir,
			GIT_LINKS_MAX);
		return err_remedy(git->survey->err,
				  "if 'git status' fails too, remove the index and run 'git reset'");
	}
	vec_each(path, &paths) {
		const char *inner = path_absolute(git->survey->arena, checkout, *path);

		if (**path && path_within(inner, checkout) && layout_is_writable(git, inner))
			TRY(git_survey_checkout(git, inner));
	}
	return 0;
}

/* Protecting its pointer keeps a link from taking the place of the folder that git checks out to. */
static int survey_work_tree(struct git_survey *git, const char *dir, const char *checkout,
			    const struct pairlist *config)
{
	const char *value = pairlist_get(config, "core.worktree");
	const char *tree =
		value ? layout_find(git, value[0] == '/' ? value : layout_below(git, dir, value), KIND_FOLDER)
		      : NULL;

	return tree && !streq(tree, checkout) && layout_is_writable(git, tree)
		       ? git_survey_checkout(git, tree)
		       : 0;
}

static int too_many(struct git_survey *git)
{
	err_msg(git->survey->err, E2BIG, "the writable folders hold more than %d git repositories",
		GIT_LINKS_MAX);
	return err_remedy(git->survey->err, "choose a smaller workspace");
}

/* CHECKOUT is NULL for a bare repository. */
static int survey_git_dir(struct git_survey *git, const char *dir, const char *checkout)
{
	struct files_survey *survey = git->survey;
	struct pairlist config = { 0 };

	if (strlist_has(&git->seen, dir))
		return 0;
	if (git->seen.len == GIT_LINKS_MAX)
		return too_many(git);
	vec_push(survey->arena, &git->seen, dir);
	const char *common = layout_common_dir(git, dir), *shared = common ? common : dir;

	TRY(git_protect_config(survey, layout_below(git, shared, "config"), &config));
	TRY(git_protect_config(survey, layout_below(git, dir, "config.worktree"), &config));
	TRY(git_protect_programs(git, shared, checkout ? checkout : dir, &config));
	TRY(survey_work_tree(git, dir, checkout ? checkout : dir, &config));
	if (checkout)
		TRY(survey_submodules(git, dir, checkout, &config));
	if (!layout_is_writable(git, dir))
		return 0;
	vec_push(git->survey->arena, &survey->files->git_dirs, dir);
	files_protect(survey, layout_below(git, dir, "commondir"), ORIGIN);
	if (common)
		files_protect(survey, layout_below(git, dir, "gitdir"), ORIGIN);
	TRY(survey_modules(git, layout_below(git, dir, "modules"), 0));
	return survey_worktrees(git, dir);
}

int git_survey_checkout(struct git_survey *git, const char *checkout)
{
	struct files_survey *survey = git->survey;
	const struct path_rule keep = { .effect = EFFECT_PROTECT, .origin = ORIGIN };
	const char *dot_git = layout_below(git, checkout, ".git");

	if (strlist_has(&survey->files->checkouts, checkout))
		return 0;
	struct resolved found = files_add_links(survey, dot_git, &keep);

	vec_push(git->survey->arena, &survey->files->checkouts, checkout);
	if (found.kind == KIND_FILE || found.blocked) {
		const char *target = git_read_pointer(survey->arena, dot_git, "gitdir: ");

		files_add(survey, dot_git, keep);
		found = target ? files_add_links(survey, target, &keep) : (struct resolved){ 0 };
	}
	if (found.blocked)
		unread_if_closed(found.path, S_IXUSR);
	if (found.kind != KIND_FOLDER || found.blocked)
		return 0;
	return survey_git_dir(git, found.path, checkout);
}

/* Anyone can put a damaged .git in /tmp, and git takes no notice of another user's. */
static bool is_strangers(const struct git_survey *git, const char *folder, const char *dot_git)
{
	struct stat outer, inner;

	return stat(folder, &outer) == 0 && outer.st_mode & S_IWOTH && outer.st_mode & S_ISVTX &&
	       lstat(dot_git, &inner) == 0 && inner.st_uid != git->survey->facts->uid;
}

/* Any repository around the workspace may name hooks inside it, and a nearer .git may be a command's. */
static int survey_enclosing(struct git_survey *git, const char *folder)
{
	while (!streq(folder, "/")) {
		folder = path_parent(git->survey->arena, folder);
		const char *dot_git = layout_below(git, folder, ".git");
		struct resolved found = files_resolve(git->survey, dot_git);

		if (found.kind == KIND_ABSENT || is_strangers(git, folder, dot_git))
			continue;
		const char *dir = found.kind == KIND_FILE
					  ? git_read_pointer(git->survey->arena, dot_git, "gitdir: ")
					  : dot_git;

		dir = layout_find(git, dir, KIND_FOLDER);
		if (dir)
			TRY(survey_git_dir(git, dir, folder));
	}
	return 0;
}

int git_survey_folder(struct git_survey *git, const char *folder)
{
	struct arena *arena = git->survey->arena;

	if (git_is_repository(arena, folder))
		TRY(survey_git_dir(git, folder,
				   text_ends_with(folder, "/.git") ? path_parent(arena, folder) : NULL));
	TRY(git_survey_checkout(git, folder));
	return survey_enclosing(git, folder);
}
