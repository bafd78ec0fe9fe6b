/* The layout of git repositories: what a commit must write, and what would redirect the host's git. */
#include "runtime/survey/git/git.h"

#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/unread.h"
#include "spec/git/index.h"

#define ORIGIN "built in: it tells git where its settings are"

enum {
	MODULE_NAME_DEPTH_MAX = 16,
	ALTERNATES_MAX = 16
};

static int survey_checkout(struct git_survey *git, const char *checkout);
static int survey_git_dir(struct git_survey *git, const char *dir, const char *checkout);

static const char *below(struct git_survey *git, const char *folder, const char *name)
{
	return path_join(git->survey->arena, folder, name);
}

static bool is_writable(const struct git_survey *git, const char *path)
{
	vec_each(granted, &git->granted)
		if (path_within(path, *granted))
			return true;
	return files_access(git->survey, path) == ACCESS_WRITE;
}

/* The link-free path of what PATH leads to, if that is of KIND; or NULL. */
static const char *find(struct git_survey *git, const char *path, enum path_kind kind)
{
	struct resolved found = path ? files_resolve(git->survey, path) : (struct resolved){ 0 };

	if (found.blocked && is_writable(git, found.path))
		unread_if_closed(found.path, S_IXUSR);
	return path && found.kind == kind && !found.blocked ? found.path : NULL;
}

static bool is_plain_folder(struct git_survey *git, const char *path)
{
	const char *found = find(git, path, KIND_FOLDER);

	return found && streq(found, path);
}

static void grant(struct git_survey *git, const char *path, enum path_effect effect)
{
	struct path_rule rule = { .effect = effect,
				  .origin = "built in: the workspace's repository",
				  .idmap = true };

	if (!is_plain_folder(git, path))
		return;
	if (files_access(git->survey, git->survey->files->workspace) != ACCESS_WRITE)
		rule.effect = EFFECT_SHOW;
	files_add(git->survey, path, rule);
	if (rule.effect == EFFECT_WRITE)
		vec_push(git->survey->arena, &git->granted, path);
}

/* The shared folder of the linked worktree whose own git folder is DIR; or NULL. */
static const char *common_dir(struct git_survey *git, const char *dir)
{
	return find(git, git_read_pointer(git->survey->arena, below(git, dir, "commondir"), ""), KIND_FOLDER);
}

/* The checkout that DIR says it belongs to, or NULL. */
static const char *named_checkout(struct git_survey *git, const char *dir)
{
	struct arena *arena = git->survey->arena;
	const char *pointer = git_read_pointer(arena, below(git, dir, "gitdir"), "");

	if (pointer)
		return text_ends_with(pointer, "/.git") ? find(git, path_parent(arena, pointer), KIND_FOLDER)
							: NULL;
	struct pairlist config = git_read_config(arena, below(git, dir, "config"));
	const char *tree = pairlist_get(&config, "core.worktree");

	if (!tree) {
		config = git_read_config(arena, below(git, dir, "config.worktree"));
		tree = pairlist_get(&config, "core.worktree");
	}
	return tree ? find(git, tree[0] == '/' ? tree : below(git, dir, tree), KIND_FOLDER) : NULL;
}

static void grant_shared(struct git_survey *git, const char *common)
{
	static const char *const shared[] = { "objects", "refs", "logs", "lfs", "reftable", "rr-cache" };
	const char *packed = below(git, common, "packed-refs");
	struct resolved logs = files_resolve(git->survey, below(git, common, "logs"));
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
		grant(git, below(git, common, *name), EFFECT_WRITE);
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
	const char *named = named_checkout(git, dir), *common = common_dir(git, dir);

	if (!named || !streq(named, checkout) || !git_is_repository(arena, dir) ||
	    (common && (!streq(path_parent(arena, dir), below(git, common, "worktrees")) ||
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

static int survey_worktrees(struct git_survey *git, const char *dir)
{
	struct strlist worktrees = git_list_folder(git->survey->arena, below(git, dir, "worktrees"));
	struct path_rule other = { .effect = EFFECT_PROTECT,
				   .origin = "built in: another worktree's",
				   .lapses = true };

	vec_each(worktree, &worktrees) {
		const char *checkout = named_checkout(git, *worktree);

		if (checkout && is_writable(git, checkout))
			TRY(survey_checkout(git, checkout));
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
		if (!is_plain_folder(git, *module))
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
		const char *checkout = named_checkout(git, *module);

		if (checkout && is_writable(git, checkout))
			TRY(survey_checkout(git, checkout));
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

		if (**path && path_within(inner, checkout) && is_writable(git, inner))
			TRY(survey_checkout(git, inner));
	}
	return 0;
}

/* Protecting its pointer keeps a link from taking the place of the folder that git checks out to. */
static int survey_work_tree(struct git_survey *git, const char *dir, const char *checkout,
			    const struct pairlist *config)
{
	const char *value = pairlist_get(config, "core.worktree");
	const char *tree =
		value ? find(git, value[0] == '/' ? value : below(git, dir, value), KIND_FOLDER) : NULL;

	return tree && !streq(tree, checkout) && is_writable(git, tree) ? survey_checkout(git, tree) : 0;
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
	const char *common = common_dir(git, dir), *shared = common ? common : dir;

	TRY(git_protect_config(survey, below(git, shared, "config"), &config));
	TRY(git_protect_config(survey, below(git, dir, "config.worktree"), &config));
	TRY(git_protect_programs(git, shared, checkout ? checkout : dir, &config));
	TRY(survey_work_tree(git, dir, checkout ? checkout : dir, &config));
	if (checkout)
		TRY(survey_submodules(git, dir, checkout, &config));
	if (!is_writable(git, dir))
		return 0;
	vec_push(git->survey->arena, &survey->files->git_dirs, dir);
	files_protect(survey, below(git, dir, "commondir"), ORIGIN);
	if (common)
		files_protect(survey, below(git, dir, "gitdir"), ORIGIN);
	TRY(survey_modules(git, below(git, dir, "modules"), 0));
	return survey_worktrees(git, dir);
}

static int survey_checkout(struct git_survey *git, const char *checkout)
{
	struct files_survey *survey = git->survey;
	const struct path_rule keep = { .effect = EFFECT_PROTECT, .origin = ORIGIN };
	const char *dot_git = below(git, checkout, ".git");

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
		const char *dot_git = below(git, folder, ".git");
		struct resolved found = files_resolve(git->survey, dot_git);

		if (found.kind == KIND_ABSENT || is_strangers(git, folder, dot_git))
			continue;
		const char *dir = found.kind == KIND_FILE
					  ? git_read_pointer(git->survey->arena, dot_git, "gitdir: ")
					  : dot_git;

		dir = find(git, dir, KIND_FOLDER);
		if (dir)
			TRY(survey_git_dir(git, dir, folder));
	}
	return 0;
}

/* The top of the checkout that git would find from the workspace; NULL if there is none, or it is not ours to
 * show. */
static const char *find_top(struct git_survey *git)
{
	struct files_survey *survey = git->survey;

	for (const char *folder = survey->files->workspace;; folder = path_parent(survey->arena, folder)) {
		const char *dot_git = below(git, folder, ".git");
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
	const char *objects = below(git, common_dir(git, dir) ?: dir, "objects");
	struct bytes text = { "" };

	git_read_file(git->survey->arena, below(git, objects, "info/alternates"), &text);
	struct strlist lines = strlist_split(git->survey->arena, text.data, '\n');

	for (size_t i = 0; i < lines.len && i < ALTERNATES_MAX; i++)
		vec_push(git->survey->arena, &git->survey->relied_on,
			 path_from(git->survey->arena, objects, lines.items[i]));
}

int git_survey_workspace(struct git_survey *git)
{
	struct files_survey *survey = git->survey;
	const char *top = find_top(git), *dot_git = top ? below(git, top, ".git") : NULL;
	const char *pointer = find(git, dot_git, KIND_FILE)
				      ? git_read_pointer(survey->arena, dot_git, "gitdir: ")
				      : dot_git;
	const char *dir = find(git, pointer, KIND_FOLDER);

	if (!dir)
		return 0;
	bool around = !streq(top, survey->files->workspace);

	if (around && !git_is_repository(survey->arena, dir))
		return 0;
	if (around)
		grant(git, top, EFFECT_SHOW);
	if (around && streq(dir, dot_git))
		grant(git, dir, EFFECT_WRITE);
	if (!streq(dir, dot_git) && (!is_writable(git, dir) || common_dir(git, dir)))
		grant_repository(git, dir, top);
	note_alternates(git, dir);
	return around && is_writable(git, dir) ? survey_checkout(git, top) : 0;
}

int git_survey_folder(struct git_survey *git, const char *folder)
{
	struct arena *arena = git->survey->arena;

	if (git_is_repository(arena, folder))
		TRY(survey_git_dir(git, folder,
				   text_ends_with(folder, "/.git") ? path_parent(arena, folder) : NULL));
	TRY(survey_checkout(git, folder));
	return survey_enclosing(git, folder);
}
