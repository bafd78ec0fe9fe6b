/* A repository's refs, and the protected files behind them. The command can write both, so a helper verifies
 * each object. */
#include <signal.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/resolve.h"

enum {
	REFS_MAX = 20000, /* loose ones */
	REFS_LEVELS_MAX = 16,
	PACKED_REFS_MAX = 256 << 20
};

static bool holds_git(const char *checkout)
{
	char path[PATH_MAX + 8];

	snprintf(path, sizeof(path), "%s/.git", checkout);
	return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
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

	*repository = (struct repository){ checkout, GIT_SHA1_LEN };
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
	struct bytes text;

	if (fd >= 0 && file_read_fd(&scratch, fd, name, limit, &text, &(struct err){ 0 }) == 0)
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
}

void history_take_tips(struct guard *guard, struct repository *repository)
{
	struct arena *arena = &guard->arena;
	const char *dir = find_git_dir(guard, arena, repository->checkout);

	repository->objects = "";
	if (!dir)
		return;
	const char *common = git_read_pointer(arena, path_join(arena, dir, "commondir"), "") ?: dir;

	repository->hash_len = git_hash_len(arena, dir);
	repository->objects = path_join(arena, common, "objects");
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

		if (repository && !repository->objects)
			history_take_tips(guard, repository);
		done = repository || !strstr(path->path, "/.git/") ? path->top : NULL;
	}
}

void history_end(struct repository *repository)
{
	if (!repository->history)
		return;
	fclose(repository->history);
	repository->history = NULL;
	kill(repository->helper, SIGKILL);
	process_wait(repository->helper);
}

void history_begin(struct guard *guard, struct repository *repository, const char *mode,
		   const struct strlist *lines)
{
	auto_arena struct arena arena = { 0 };
	const char *tips = strlist_join(&arena, lines, "\n");
	auto_fd int input = file_in_memory((struct bytes){ tips, strlen(tips) });
	struct strlist argv = { 0 };
	struct err err = { .cause = "out of descriptors" };
	int ends[2] = { -1, -1 };

	history_end(repository);
	repository->names.len = 0;
	vec_each(watched, &guard->watched)
		if ((*watched)->plan.shadow && path_within((*watched)->plan.path, repository->checkout))
			vec_push(&guard->arena, &repository->names,
				 (*watched)->plan.path + strlen(repository->checkout) + 1);
	strlist_add_all(&arena, &argv,
			(const char *[]){ guard->history_helper, mode, repository->objects, NULL });
	strlist_extend(&arena, &argv, &repository->names);
	if (input >= 0 && pipe2(ends, O_CLOEXEC) == 0 &&
	    (repository->helper = process_spawn(argv.items, argv.items + argv.len,
						(int[]){ input, ends[1], -1 }, 3, &err)) > 0)
		repository->history = fdopen(fd_take(&ends[0]), "r");
	else
		guard_tell(guard, "what %s had before the run is held like the rest: %s",
			   repository->checkout, err.cause);
	fd_close(&ends[0]);
	fd_close(&ends[1]);
}

/* A record is a mode and an id in fixed widths, and a name that ends in a NUL. */
bool history_next(struct guard *guard, struct repository *repository, struct known_file *file)
{
	auto_free char *name = NULL;
	size_t size = 0;
	uint32_t mode;

	*file = (struct known_file){ .stored = true };
	if (!repository->history || fread(&mode, sizeof(mode), 1, repository->history) != 1 ||
	    fread(file->id.bytes, GIT_SHA1_LEN, 1, repository->history) != 1 ||
	    getdelim(&name, &size, '\0', repository->history) < 1) {
		history_end(repository);
		return false;
	}
	file->mode = mode;
	file->name = path_join(&guard->arena, repository->checkout, name);
	return true;
}
