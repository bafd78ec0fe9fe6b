/*
 * Repositories that no index lists. `git add` enters them, and a push to a name with no URL does, so they are
 * looked for wherever git would, and in every folder to which the run has added something.
 */
#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/changes/snapshot/ignore.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/unread.h"

enum {
	LEVELS_MAX = 128,
	RULES_MAX = 64 << 10 /* bytes that hold at once */
};

struct search {
	struct guard *guard;
	struct arena *arena;
	struct strlist found;
};

/* What holds in a folder. */
struct level {
	bool entered; /* git would come here */
	int depth;
	const struct ignore *rules;
	size_t size;
};

/* Only to spare folders such as node_modules a walk. When in doubt, a folder is not ignored. */
static void read_rules(struct search *search, struct level *level, const char *folder)
{
	const char *path = path_join(search->arena, folder, ".gitignore");
	struct bytes text;
	struct stat about;

	if (!look_at(path, &about) || !S_ISREG(about.st_mode))
		return;
	level->size += (size_t)about.st_size;
	level->rules = level->size <= RULES_MAX && git_read_file(search->arena, path, &text) == 0
			       ? ignore_add(search->arena, level->rules, folder, text.data)
			       : NULL;
}

static void search_folder(struct search *search, int dir, const char *name, const char *path,
			  struct level level);

static void search_entry(struct search *search, const struct dir_entry *entry, const char *folder,
			 struct level level)
{
	struct stat about;

	if (fstatat(entry->folder, entry->name, &about, AT_SYMLINK_NOFOLLOW) < 0) {
		unread_note(errno, folder);
		return;
	}
	bool changed = is_in_run(search->guard, about.st_ctim);

	/* Where folders are counted so, this one holds no other. */
	if (!S_ISDIR(about.st_mode) || (!changed && (!level.entered || about.st_nlink == 2)))
		return;
	const char *path = path_join(search->arena, folder, entry->name);

	level.entered = level.entered && !ignore_has_folder(level.rules, path);
	level.depth++;
	if ((changed || level.entered) && is_writable(search->guard, path))
		search_folder(search, entry->folder, entry->name, path, level);
}

static void search_folder(struct search *search, int dir, const char *name, const char *path,
			  struct level level)
{
	int r = 0;

	if (level.depth > LEVELS_MAX || strlen(path) > PATH_MAX - NAME_MAX) {
		guard_tell(search->guard,
			   "%.200s... is too deep to search for new repositories; check it before you run "
			   "git add",
			   path);
		return;
	}
	if (level.entered)
		read_rules(search, &level, path);
	for (int attempt = 0;
	     attempt == 0 || (attempt == 1 && r == -EACCES && changed_in_run(search->guard, path));
	     attempt++) {
		if (attempt)
			reopen_way(search->guard, path);
		dir_each(entry, dir, name, O_NOFOLLOW, r) {
			if (strcasecmp(entry.name, ".git") == 0 || streq(entry.name, "HEAD"))
				vec_push(search->arena, &search->found, path);
			else if (entry.type == DT_DIR || entry.type == DT_UNKNOWN)
				search_entry(search, &entry, path, level);
		}
	}
	if (r < 0)
		unread_note(-r, path);
}

struct strlist search_checkouts(struct guard *guard, struct arena *arena)
{
	struct search search = { guard, arena };

	vec_each(place, &guard->files->view) {
		const char *name;

		if (place->access != ACCESS_WRITE || place->kind != KIND_FOLDER ||
		    !strlist_has(&guard->files->checkouts, place->path) ||
		    (place->parent && place->parent->access == ACCESS_WRITE))
			continue;
		bool entered = repository_of(guard, path_join(arena, place->path, "any"), &name);

		if (entered || changed_in_run(guard, place->path))
			search_folder(&search, AT_FDCWD, place->path, place->path, (struct level){ entered });
	}
	return search.found;
}
