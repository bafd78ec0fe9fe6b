/* Puts changes in the run's record, where nothing runs them. None is deleted, as it may be the user's own
 * work. */
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/changes/guard/internal.h"

enum {
	/* Past this many in that time the command is stopped, since the host has each for a moment. */
	TAKEN_MAX = 100,
	TAKEN_WITHIN_MS = 5000,
	LINES_MAX = 20,
	EVENTS_MAX = 100
};

static const struct copy_rules copy_limits = {
	.exact = true, .bytes = 1 << 30, .entries = 200000, .levels = 64
};

/* Our capabilities do not reach a folder whose group has no id in the sandbox. */
void reopen_way(struct guard *guard, const char *path)
{
	auto_arena struct arena arena = { 0 };
	struct stat about;

	if (streq(path, "/"))
		return;
	reopen_way(guard, path_parent(&arena, path));
	auto_fd int fd = open_no_links(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);

	if (fd >= 0 && is_writable(guard, path) && fstat(fd, &about) == 0)
		chmod(fd_path(fd).text, about.st_mode | S_IRWXU);
}

static struct held describe(struct guard *guard, struct arena *arena, const char *path, const char *kind)
{
	const char *name = "";
	const struct repository *repository = repository_of(guard, path, &name);
	const char *git_dir = repository ? repository_git_dir(guard, arena, repository) : NULL;

	return (struct held){ path, kind, git_dir ?: "", git_dir ? name : "" };
}

static void tell_held(struct guard *guard, const char *path, const char *why)
{
	const char *id = guard->record->id;

	if (why && ++guard->lines <= LINES_MAX)
		guard_tell(guard,
			   "held: %s %s; see 'hedgerow diff %s', and accept it with 'hedgerow apply %s'",
			   path, why, id, id);
	else if (why && guard->lines == LINES_MAX + 1)
		guard_tell(guard, "more changes are held; 'hedgerow diff --stat %s' lists them", id);
	if (why && guard->lines <= EVENTS_MAX)
		guard_tell_held(guard, path, why);
}

static int begin(struct guard *guard, const struct held *held, const struct version *base, bool keep_earlier,
		 struct err *err)
{
	auto_fd int folder = held_begin(guard->record, held, keep_earlier, err);
	int r = folder < 0 || !base ? 0 : version_write((struct side){ folder, "base" }, "", base);

	return r < 0 ? err_set(err, -r, "write to %s", guard->record->folder) : fd_take(&folder);
}

static void finish(struct guard *guard, const struct held *held, int folder, int r, const char *why,
		   struct err *err)
{
	if (folder >= 0 && r < 0)
		err_set(err, -r, "write to %s", guard->record->folder);
	if (folder >= 0 && r == 0 && held_commit(folder, held, err) == 0)
		tell_held(guard, held->path, why);
	else
		guard_tell(guard, "%s %s, but that cannot be kept for later: %s", held->path,
			   why ?: "was changed", err->cause);
}

void hold_copy(struct guard *guard, const char *path, const char *kind, const struct version *base,
	       const struct version *new, const char *why)
{
	auto_arena struct arena arena = { 0 };
	struct held held = describe(guard, &arena, path, kind);
	struct err err;
	auto_fd int folder = begin(guard, &held, base, why != NULL, &err);

	finish(guard, &held, folder,
	       folder < 0 ? folder : version_write((struct side){ folder, "new" }, "", new), why, &err);
}

void hold_folder(struct guard *guard, const char *path, int source, const char *why)
{
	auto_arena struct arena arena = { 0 };
	struct held held = describe(guard, &arena, path, HELD_FILE);
	struct err err;
	auto_fd int folder = begin(guard, &held, NULL, true, &err);

	finish(guard, &held, folder, folder < 0 ? folder : tree_copy(source, ".", folder, "new", copy_limits),
	       why, &err);
}

/* Within its own folder, which needs no other place. If there is a BASE, the name is never without a file. */
static int disarm(int dir, const char *name, const char *aside, const struct version *base)
{
	bool swap = base && base->mode && version_write((struct side){ dir, aside }, "", base) == 0;

	if (swap && renameat2(dir, aside, dir, name, RENAME_EXCHANGE) == 0)
		return 0;
	if (swap)
		unlinkat(dir, aside, 0);
	if (renameat(dir, name, dir, aside) < 0)
		return -errno;
	if (base && base->mode)
		version_write((struct side){ dir, name }, "", base);
	return 0;
}

/* A writer that still has the file open goes on writing to the held one, where a rename is possible. */
static bool carry_off(struct guard *guard, const struct held *held, int dir, const char *aside,
		      const struct version *base)
{
	struct err err;
	auto_fd int folder = begin(guard, held, base, true, &err);

	if (folder < 0)
		return false;
	if (renameat(dir, aside, folder, "new") == 0)
		return held_commit(folder, held, &err) == 0 || renameat(folder, "new", dir, aside) < 0;
	return tree_copy(dir, aside, folder, "new", copy_limits) == 0 &&
	       held_commit(folder, held, &err) == 0 && tree_remove(dir, aside, &err) == 0;
}

/* One folder can bring many files at once. Only the same path again and again is a sign of ill will. */
static void count_taken(struct guard *guard, bool again)
{
	if (now_ms() > guard->counted_ms + TAKEN_WITHIN_MS) {
		guard->counted_ms = now_ms();
		guard->taken = 0;
	}
	if (again && ++guard->taken >= TAKEN_MAX)
		guard_stop(guard, "it keeps creating protected paths");
}

bool hold_take(struct guard *guard, const char *path, const char *kind, const struct version *base,
	       const char *why)
{
	auto_arena struct arena arena = { 0 };
	const char *folder = path_parent(&arena, path), *name = strrchr(path, '/') + 1;
	uint64_t noise = 0;

	/* The command cannot guess the name, and so cannot take it first. */
	(void)!getrandom(&noise, sizeof(noise), 0);
	const char *aside = arena_printf(&arena, "hedgerow-held-%016jx", (uintmax_t)noise);

	if (access(folder, W_OK | X_OK) < 0 && errno == EACCES)
		reopen_way(guard, folder);
	auto_fd int dir = open_no_links(AT_FDCWD, folder, O_PATH | O_DIRECTORY, 0);
	int r = dir < 0 ? dir : disarm(dir, name, aside, base);

	/* Another run in this workspace was quicker; or the way has changed, which brings another check. */
	if (r == -ENOENT || r == -ENOTDIR || r == -ELOOP)
		return false;
	if (r < 0) {
		guard_tell(guard, "%s %s, but cannot be moved away: %s; remove it yourself", path, why,
			   strerror(-r));
		guard_stop(guard, "a protected path cannot be kept clear");
		return false;
	}
	struct held held = describe(guard, &arena, path, kind);

	bool again = held_exists(guard->record, path);

	count_taken(guard, again);
	if (carry_off(guard, &held, dir, aside, base))
		tell_held(guard, path, why);
	else
		guard_tell(guard, "%s %s; moved to %s/%s", path, why, folder, aside);
	return true;
}

void hold_detour(struct guard *guard, const char *path)
{
	auto_arena struct arena arena = { 0 };

	for (const char *folder = path_parent(&arena, path); !streq(folder, "/");
	     folder = path_parent(&arena, folder)) {
		auto_fd int fd = open_no_links(AT_FDCWD, folder, O_PATH | O_NOFOLLOW, 0);
		struct stat about;

		if (fd < 0 || fstat(fd, &about) < 0)
			continue;
		if (S_ISLNK(about.st_mode) && is_writable(guard, path_parent(&arena, folder)))
			hold_take(guard, folder, HELD_FILE, NULL,
				  "is a new link on the way to a protected path");
		return;
	}
}
