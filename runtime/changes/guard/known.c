/*
 * Known content: what a repository had at a path before the run, and what the host has had there since. The
 * command can write to the refs and the objects, so the refs are read first and every object is verified.
 */
#include <search.h>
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

static const char *find_git_dir(struct arena *arena, const char *checkout)
{
	const char *dot_git = path_join(arena, checkout, ".git");
	struct resolved found = resolve_path(&(struct resolver){ arena },
					     git_read_pointer(arena, dot_git, "gitdir: ") ?: dot_git);

	return found.kind == KIND_FOLDER && !found.blocked ? found.path : NULL;
}

const char *repository_git_dir(struct guard *guard, struct arena *arena, const struct repository *repository)
{
	const char *dir = find_git_dir(arena, repository->checkout);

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

static void take_tips(struct guard *guard, struct repository *repository)
{
	struct arena *arena = &guard->arena;
	const char *dir = find_git_dir(arena, repository->checkout);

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

void known_take_tips(struct guard *guard)
{
	const char *done = NULL, *name;

	vec_each(path, &guard->plan->paths) {
		if (!path->shadow || (done && streq(done, path->top)))
			continue;
		struct repository *repository = repository_of(guard, path->path, &name);

		if (repository && !repository->objects)
			take_tips(guard, repository);
		done = repository || !strstr(path->path, "/.git/") ? path->top : NULL;
	}
}

static int file_order(const void *left, const void *right)
{
	const struct known_file *a = left, *b = right;

	return strcmp(a->name, b->name) ?: memcmp(&a->id, &b->id, sizeof(a->id)) ?: (int)a->mode - (int)b->mode;
}

static void remember(struct guard *guard, void **known, struct known_file file)
{
	struct known_file **found = tfind(&file, known, file_order);

	if (found) {
		(*found)->stored |= file.stored;
		return;
	}
	struct known_file *copy = arena_new(&guard->arena, struct known_file);

	*copy = file;
	copy->name = arena_strdup(&guard->arena, file.name);
	tsearch(copy, known, file_order);
}

static void end_history(struct repository *repository)
{
	if (!repository->history)
		return;
	fclose(repository->history);
	repository->history = NULL;
	kill(repository->helper, SIGKILL);
	process_wait(repository->helper);
}

/* Has the helper list the files of every protected path, from the tips down. */
static void begin_history(struct guard *guard, struct repository *repository)
{
	auto_arena struct arena arena = { 0 };
	const char *tips = strlist_join(&arena, &repository->tips, "\n");
	auto_fd int input = file_in_memory((struct bytes){ tips, strlen(tips) });
	struct strlist argv = { 0 };
	struct err err = { .cause = "out of descriptors" };
	int ends[2] = { -1, -1 };

	end_history(repository);
	repository->names.len = 0;
	vec_each(watched, &guard->watched)
		if ((*watched)->plan.shadow && path_within((*watched)->plan.path, repository->checkout))
			vec_push(&guard->arena, &repository->names,
				 (*watched)->plan.path + strlen(repository->checkout) + 1);
	strlist_add_all(&arena, &argv, (const char *[]){ guard->history_helper, repository->objects, NULL });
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
static bool read_history(struct guard *guard, struct repository *repository)
{
	struct known_file file = { .stored = true };
	auto_free char *name = NULL;
	size_t size = 0;
	uint32_t mode;

	if (!repository->history || fread(&mode, sizeof(mode), 1, repository->history) != 1 ||
	    fread(file.id.bytes, GIT_SHA1_LEN, 1, repository->history) != 1 ||
	    getdelim(&name, &size, '\0', repository->history) < 1) {
		end_history(repository);
		return false;
	}
	file.mode = mode;
	file.name = path_join(&guard->arena, repository->checkout, name);
	remember(guard, &guard->known, file);
	return true;
}

static bool is_searched(const struct repository *repository, const char *name)
{
	vec_each(searched, &repository->names)
		if (path_within(name, *searched))
			return true;
	return false;
}

/* Whether one of the COUNT FILES, which share a name, is known. Reads the history only as far as need be. */
static bool any_known(struct guard *guard, const struct known_file *files, size_t count, bool stored)
{
	const char *name;
	struct repository *repository = repository_of(guard, files->name, &name);

	do {
		for (size_t i = 0; i < count; i++) {
			struct known_file **found = tfind(&files[i], &guard->known, file_order);

			if (found && ((*found)->stored || !stored))
				return true;
		}
		if (repository && repository->tips.len && !is_searched(repository, name))
			begin_history(guard, repository);
	} while (repository && read_history(guard, repository));
	return false;
}

static mode_t git_mode(mode_t mode)
{
	return !S_ISREG(mode) ? mode & S_IFMT : mode & S_IXUSR ? S_IFREG | 0755 : S_IFREG | 0644;
}

struct git_id version_id(struct guard *guard, const char *path, const struct version *version)
{
	const char *name;
	const struct repository *repository = version->mode ? repository_of(guard, path, &name) : NULL;

	return version->mode ? git_blob_id(repository ? repository->hash_len : GIT_SHA1_LEN, version->content)
			     : (struct git_id){ 0 };
}

void known_add(struct guard *guard, const char *path, const struct version *version)
{
	if (version->mode)
		remember(guard, &guard->known,
			 (struct known_file){ path, git_mode(version->mode),
					      version_id(guard, path, version) });
}

/* git stores a text file without the carriage returns that a checkout may have. */
static struct version with_plain_lines(struct arena *arena, const struct version *version)
{
	const char *text = version->content.data;
	char *plain = arena_alloc(arena, version->content.len + 1), *end = plain;

	for (size_t i = 0; i < version->content.len; i++)
		if (text[i] != '\r' || text[i + 1] != '\n' || !S_ISREG(version->mode))
			*end++ = text[i];
	return (struct version){ version->name, version->mode, { plain, (size_t)(end - plain) } };
}

bool known_version(struct guard *guard, const char *path, const struct version *version, bool stored)
{
	auto_arena struct arena arena = { 0 };
	struct version plain = with_plain_lines(&arena, version);
	struct known_file files[] = { { path, git_mode(version->mode), version_id(guard, path, version) },
				      { path, git_mode(version->mode), version_id(guard, path, &plain) } };

	return any_known(guard, files, ARRAY_LEN(files), stored);
}

bool known_loose(struct guard *guard, const char *path, const struct version *version)
{
	auto_arena struct arena arena = { 0 };
	const char *name;
	const struct repository *repository = repository_of(guard, path, &name);

	if (!repository || !repository->objects)
		return false;
	const char *id = git_id_text(&arena, version_id(guard, path, version), repository->hash_len);

	return access(arena_printf(&arena, "%s/%.2s/%s", repository->objects, id, id + 2), F_OK) == 0;
}

bool known_id(struct guard *guard, const char *path, struct git_id id)
{
	struct known_file files[] = { { path, S_IFREG | 0644, id },
				      { path, S_IFREG | 0755, id },
				      { path, S_IFLNK, id } };

	return any_known(guard, files, ARRAY_LEN(files), false);
}

void known_end(struct guard *guard)
{
	vec_each(repository, &guard->repositories)
		end_history(*repository);
}
