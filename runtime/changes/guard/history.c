/* The repositories around protected paths, and their refs. */
#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/resolve.h"
#include "runtime/hostfs/unread.h"

enum {
	REFS_MAX = 20000, /* loose ones */
	REFS_LEVELS_MAX = 16,
	PACKED_REFS_MAX = 256 << 20
};

static bool holds_git(const char *checkout)
{
	char path[PATH_MAX + 8];

	snprintf(path, sizeof(path), "%s/.git", checkout);
	return look_at(path, &(struct stat){ 0 });
}

struct repository *repository_of(struct guard *guard, const char *path, const char **name)
{
	const char *checkout = "";

	vec_each(each, &guard->files->checkouts)
		if (path_within(path, *each) && strlen(*each) > strlen(checkout) && holds_git(*each))
			checkout = *each;
	*name = path + strlen(checkout) + 1;
	if (!*checkout || streq(path, checkout) || path_within(*name, ".git"))
		return NULL;
	vec_each(known, &guard->repositories)
		if (streq((*known)->checkout, checkout))
			return *known;
	struct repository *repository = arena_new(&guard->arena, struct repository);

	*repository = (struct repository){ checkout, GIT_SHA1_LEN, { guard->history_helper } };
	vec_push(&guard->arena, &guard->repositories, repository);
	return repository;
}

/* A volume on a checkout's .git is the folder that the command's git uses. */
static const char *find_git_dir(const struct guard *guard, struct arena *arena, const char *checkout)
{
	const char *dot_git = path_join(arena, checkout, ".git");
	const struct volume *volume = volume_at(&guard->files->volumes, dot_git);

	if (volume && volume->kind == VOLUME_BIND)
		dot_git = volume->source;
	struct resolved found = resolve_path(&(struct resolver){ arena },
					     git_read_pointer(arena, dot_git, "gitdir: ") ?: dot_git);

	return found.kind == KIND_FOLDER && !found.blocked ? found.path : NULL;
}

const char *repository_git_dir(struct guard *guard, struct arena *arena, const struct repository *repository)
{
	const char *dir = find_git_dir(guard, arena, repository->checkout);

	return dir && is_writable(guard, dir) ? dir : NULL;
}

static void add_tip(struct guard *guard, struct repository *repository, int dir, const char *name,
		    size_t limit)
{
	auto_arena struct arena scratch = { 0 };
	auto_fd int fd = openat(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);
	struct bytes text = { "" };
	int r = fd < 0 ? -errno : file_read_fd(&scratch, fd, name, limit, &text, &(struct err){ 0 });

	if (r < 0 && r != -EISDIR)
		unread_note(-r, repository->checkout);
	if (r == 0)
		vec_push(&guard->arena, &repository->tips, arena_strdup(&guard->arena, text.data));
}

static void add_loose_tips(struct guard *guard, struct repository *repository, int dir, const char *name,
			   int level)
{
	int r;

	dir_each(entry, dir, name, O_NOFOLLOW, r) {
		if (repository->tips.len >= REFS_MAX)
			return;
		if (entry.type != DT_REG && level < REFS_LEVELS_MAX)
			add_loose_tips(guard, repository, entry.folder, entry.name, level + 1);
		if (entry.type != DT_DIR)
			add_tip(guard, repository, entry.folder, entry.name, PATH_MAX);
	}
	if (r < 0)
		unread_note(-r, repository->checkout);
}

void history_take_tips(struct guard *guard, struct repository *repository)
{
	struct arena *arena = &guard->arena;
	const char *dir = find_git_dir(guard, arena, repository->checkout);

	repository->history.objects = "";
	if (!dir)
		return;
	const char *common = git_read_pointer(arena, path_join(arena, dir, "commondir"), "") ?: dir;

	repository->hash_len = git_hash_len(arena, dir);
	repository->history.objects = path_join(arena, common, "objects");
	add_tip(guard, repository, AT_FDCWD, path_join(arena, dir, "HEAD"), PATH_MAX);
	add_loose_tips(guard, repository, AT_FDCWD, path_join(arena, common, "refs"), 0);
	add_tip(guard, repository, AT_FDCWD, path_join(arena, common, "packed-refs"), PACKED_REFS_MAX);
}

void history_take_all_tips(struct guard *guard)
{
	const char *done = NULL, *name;

	vec_each(path, &guard->plan->paths) {
		if (!path->shadow || (done && streq(done, path->top)))
			continue;
		struct repository *repository = repository_of(guard, path->path, &name);

		if (repository && !repository->history.objects)
			history_take_tips(guard, repository);
		done = repository || !strstr(path->path, "/.git/") ? path->top : NULL;
	}
}
