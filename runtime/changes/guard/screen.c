/*
 * What cannot be listed before the run. The command may make repositories, but those that the host's git
 * would enter unasked keep no hook and no setting that runs a program.
 */
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/resolve.h"
#include "spec/git/index.h"

#define REDIRECTS "would lead git to other settings"

struct screen {
	struct arena arena;
	struct guard *guard;
	const struct files_facts *files;
	struct strlist checkouts, dirs; /* each grows while it is worked through */
	size_t limit;
	bool overflowed;
	bool lenient; /* these are the user's own, but for what has changed */
};

static void queue(struct screen *screen, struct strlist *list, const char *path)
{
	if (list->len > screen->limit)
		screen->overflowed = true;
	else if (!strlist_has(list, path))
		vec_push(&screen->arena, list, path);
}

static const char *below(struct screen *screen, const char *folder, const char *name)
{
	return path_join(&screen->arena, folder, name);
}

static enum path_kind kind_at(const char *path)
{
	struct stat about;

	return look_at(path, &about) ? kind_of_mode(about.st_mode) : KIND_ABSENT;
}

/* Whether the command could write PATH, in the folder DIR, with no grant that names it. */
static bool is_suspect(const struct screen *screen, const char *dir, const char *path)
{
	const struct place *place = view_lookup(&screen->files->view, path);

	if (place->access != ACCESS_WRITE || place->kept ||
	    (screen->lenient && !changed_in_run(screen->guard, path)))
		return false;
	return place->rule->rank == RANK_BUILT_IN || path_within(dir, place->rule->path);
}

/* git needs only to search a folder, and we must list it. */
static void make_listable(struct screen *screen, const char *folder)
{
	if (access(folder, R_OK | X_OK) < 0 && errno == EACCES)
		reopen_way(screen->guard, folder);
}

static void watch_folder(struct screen *screen, const char *folder)
{
	auto_fd int fd = screen->guard->ended ? -1 : open_no_links(AT_FDCWD, folder, O_PATH | O_DIRECTORY, 0);

	if (fd >= 0)
		watch_also(screen->guard, NULL, fd, true);
}

/* The entries of DIR's folder NAME, unless it is absent or a new link. */
static struct strlist entries_of(struct screen *screen, const char *dir, const char *name)
{
	const char *folder = below(screen, dir, name);
	enum path_kind kind = kind_at(folder);

	if (kind == KIND_LINK && is_suspect(screen, dir, folder))
		hold_take(screen->guard, folder, HELD_FILE, NULL, REDIRECTS);
	if (kind != KIND_FOLDER)
		return (struct strlist){ 0 };
	make_listable(screen, folder);
	watch_folder(screen, folder);
	return git_list_folder(&screen->arena, folder);
}

static void screen_settings(struct screen *screen, const char *dir, const char *name)
{
	const char *path = below(screen, dir, name);

	if (!is_suspect(screen, dir, path))
		return;
	settings_screen(screen->guard, path);
	struct pairlist config = git_read_config(&screen->arena, path);
	const char *tree = pairlist_get(&config, "core.worktree");

	if (tree)
		queue(screen, &screen->checkouts, path_absolute(&screen->arena, dir, tree));
}

/* git creates a file before it fills it. */
static bool is_unfinished(const struct screen *screen, const char *path)
{
	struct stat about;

	return !screen->guard->ended && lstat(path, &about) == 0 && S_ISREG(about.st_mode) && !about.st_size;
}

static void screen_hooks(struct screen *screen, const char *dir)
{
	const char *folder = below(screen, dir, "hooks");

	if (!(screen->lenient ? is_writable(screen->guard, folder) : is_suspect(screen, dir, folder)))
		return;
	struct strlist hooks = entries_of(screen, dir, "hooks");

	vec_each(hook, &hooks)
		if (!text_ends_with(*hook, ".sample") && is_suspect(screen, dir, *hook) &&
		    !is_unfinished(screen, *hook))
			hold_take(screen->guard, *hook, HELD_FILE, NULL, "is a new git hook");
}

/* Once a new worktree and its git folder DIR have named each other, the worktree must go on naming DIR. */
static void screen_worktree(struct screen *screen, const char *dir)
{
	struct guard *guard = screen->guard;
	struct resolver resolver = { &screen->arena };
	const char *named = git_read_pointer(&screen->arena, below(screen, dir, "gitdir"), "");

	if (!named || !text_ends_with(named, "/.git"))
		return;
	const char *checkout = resolve_path(&resolver, path_parent(&screen->arena, named)).path;
	const char *pointer = below(screen, checkout, ".git"),
		   *target = git_read_pointer(&screen->arena, pointer, "gitdir: ");
	const char *text = arena_printf(&screen->arena, "gitdir: %s\n", dir);

	if (!target || !is_suspect(screen, checkout, pointer))
		return;
	queue(screen, &screen->checkouts, checkout);
	watch_index(guard, checkout);
	target = resolve_path(&resolver, target).path;
	if (!strlist_has(&guard->checkouts, checkout)) {
		if (streq(target, dir) && guard->checkouts.len < GIT_LINKS_MAX)
			vec_push(&guard->arena, &guard->checkouts, arena_strdup(&guard->arena, checkout));
	} else if (!streq(path_parent(&screen->arena, target), path_parent(&screen->arena, dir))) {
		hold_take(guard, pointer, HELD_FILE,
			  &(struct version){ "", S_IFREG | 0644, { text, strlen(text) } }, REDIRECTS);
	}
}

/* Only a linked worktree has this file, and it names the folder two levels up. */
static void screen_commondir(struct screen *screen, const char *dir)
{
	const char *path = below(screen, dir, "commondir"), *worktrees = path_parent(&screen->arena, dir);

	if (kind_at(path) == KIND_ABSENT || is_unfinished(screen, path))
		return;
	const char *target = kind_at(path) == KIND_FILE ? git_read_pointer(&screen->arena, path, "") : NULL;
	const char *common = path_parent(&screen->arena, worktrees);

	if (target && text_ends_with(worktrees, "/worktrees") &&
	    (streq(target, below(screen, dir, "../..")) || streq(target, common)))
		queue(screen, &screen->dirs, common);
	else if (is_suspect(screen, dir, path) || changed_in_run(screen->guard, path))
		hold_take(screen->guard, path, HELD_FILE, NULL, REDIRECTS);
}

/* Under "modules", a folder that is no repository is a part of a submodule's name. */
static void queue_inner(struct screen *screen, const char *dir, const char *name)
{
	struct strlist inner = entries_of(screen, dir, name);

	for (size_t i = 0; i < inner.len; i++) {
		const char *path = inner.items[i];
		struct strlist deeper = { 0 };

		if (kind_at(path) == KIND_FOLDER && git_is_repository(&screen->arena, path))
			queue(screen, &screen->dirs, path);
		else
			deeper = entries_of(screen, path_parent(&screen->arena, path), strrchr(path, '/'));
		strlist_extend(&screen->arena, &inner, &deeper);
	}
}

/* Until the command ends, the plan may be what its own git is working through. */
static void screen_unfinished(struct screen *screen, const char *dir, const char *name)
{
	if (screen->guard->ended && is_writable(screen->guard, dir) && entries_of(screen, dir, name).len)
		rebase_screen(screen->guard, below(screen, dir, name));
}

static void screen_git_dir(struct screen *screen, const char *dir)
{
	if (view_lookup(&screen->files->view, dir)->access != ACCESS_WRITE &&
	    !text_ends_with(path_parent(&screen->arena, dir), "/worktrees"))
		return;
	if (!strlist_has(&screen->files->git_dirs, dir)) {
		watch_folder(screen, dir);
		screen_worktree(screen, dir);
	}
	screen_commondir(screen, dir);
	screen_settings(screen, dir, "config");
	screen_settings(screen, dir, "config.worktree");
	screen_hooks(screen, dir);
	screen_unfinished(screen, dir, "rebase-merge");
	screen_unfinished(screen, dir, "sequencer");
	queue_inner(screen, dir, "modules");
	queue_inner(screen, dir, "worktrees");
}

/* Opens each folder on the way that the command has closed. */
static struct resolved resolve_reopening(struct screen *screen, const char *path)
{
	for (const char *reopened = "";;) {
		struct resolved found = resolve_path(&(struct resolver){ &screen->arena }, path);

		if (!found.blocked || streq(found.path, reopened))
			return found;
		reopened = found.path;
		reopen_way(screen->guard, reopened);
	}
}

static void queue_submodules(struct screen *screen, const char *dir, const char *checkout)
{
	const char *common = git_read_pointer(&screen->arena, below(screen, dir, "commondir"), "");
	struct pairlist config =
		git_read_config(&screen->arena, below(screen, common ? common : dir, "config"));
	struct strlist paths = { 0 };

	make_listable(screen, dir);
	if (git_read_submodules(&screen->arena, dir, &config, &paths) < 0 && screen->guard->ended)
		guard_tell(screen->guard,
			   "cannot list the submodules in %s/index; until you have checked them, use git "
			   "with --ignore-submodules",
			   dir);
	vec_each(path, &paths) {
		struct resolved inner = resolve_reopening(screen, below(screen, checkout, *path));

		if (**path && inner.kind == KIND_FOLDER &&
		    view_lookup(&screen->files->view, inner.path)->access == ACCESS_WRITE)
			queue(screen, &screen->checkouts, inner.path);
	}
}

/* A way through /proc leads elsewhere for each process that takes it, and commands write to the projects'
 * homes. */
static bool is_shifty(struct screen *screen, const struct resolved *way)
{
	vec_each(link, &way->links)
		if (path_is_kernels(link->key))
			return true;
	return way->blocked ||
	       (way->path &&
		path_within(way->path,
			    resolve_path(&(struct resolver){ &screen->arena }, screen->guard->data).path) &&
		!is_writable(screen->guard, way->path));
}

static void screen_checkout(struct screen *screen, const char *checkout)
{
	const char *dot_git = below(screen, checkout, ".git");
	struct resolver resolver = { &screen->arena };
	struct resolved dir = resolve_path(&resolver, dot_git);

	/* One failed look is too little to take a repository away for. */
	if (dir.blocked)
		dir = resolve_path(&resolver, dot_git);
	/* git takes a folder for a bare repository if it looks like one, and has no sound .git. */
	if (git_is_repository(&screen->arena, checkout))
		queue(screen, &screen->dirs, checkout);
	if (dir.kind == KIND_FILE && !is_shifty(screen, &dir)) {
		const char *target = git_read_pointer(&screen->arena, dot_git, "gitdir: ");

		dir = target ? resolve_path(&resolver, target) : (struct resolved){ 0 };
	}
	if (is_shifty(screen, &dir) && is_suspect(screen, checkout, dot_git)) {
		hold_take(screen->guard, dot_git, HELD_FILE, NULL, REDIRECTS);
	} else if (dir.kind == KIND_FOLDER) {
		queue(screen, &screen->dirs, dir.path);
		if (view_lookup(&screen->files->view, dir.path)->access == ACCESS_WRITE &&
		    (!strlist_has(&screen->files->git_dirs, dir.path) ||
		     changed_in_run(screen->guard, dir.path) ||
		     changed_in_run(screen->guard, below(screen, dir.path, "index"))))
			queue_submodules(screen, dir.path, checkout);
	}
}

static void work_through(struct screen *screen, size_t checkout, size_t dir)
{
	while (checkout < screen->checkouts.len || dir < screen->dirs.len)
		if (checkout < screen->checkouts.len)
			screen_checkout(screen, screen->checkouts.items[checkout++]);
		else
			screen_git_dir(screen, screen->dirs.items[dir++]);
}

void screen_repositories(struct guard *guard, bool all)
{
	struct screen screen = { .guard = guard, .files = guard->files };

	screen.limit = screen.files->checkouts.len + screen.files->git_dirs.len + GIT_LINKS_MAX;
	strlist_extend(&screen.arena, &screen.checkouts, &screen.files->checkouts);
	strlist_extend(&screen.arena, &screen.checkouts, &guard->checkouts);
	strlist_extend(&screen.arena, &screen.dirs, &screen.files->git_dirs);
	work_through(&screen, 0, 0);
	struct strlist found = all ? search_checkouts(guard, &screen.arena) : (struct strlist){ 0 };
	size_t checkouts = screen.checkouts.len;

	screen.lenient = true;
	vec_each(checkout, &found)
		queue(&screen, &screen.checkouts, *checkout);
	work_through(&screen, checkouts, screen.dirs.len);
	if (screen.overflowed && all)
		guard_tell(guard,
			   "the command made more than %d repositories, and not all were checked for hooks",
			   GIT_LINKS_MAX);
	arena_free(&screen.arena);
}
