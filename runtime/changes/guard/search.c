/*
 * Repositories that no index lists. `git add` enters them, and a push to a name with no URL does, so they are
 * looked for wherever git would, and in every folder to which the run has added something.
 */
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/hostfs/git_files.h"

enum {
	LEVELS_MAX = 128,
	PATTERNS_MAX = 2000
};

struct ignored {
	const char *base, *pattern; /* `base` is NULL for a pattern on the name alone */
	bool negated;
};

struct search {
	struct guard *guard;
	struct arena *arena;
	VEC(struct ignored) ignored;
	struct strlist found;
};

/* Only to spare folders such as node_modules a walk. When in doubt, a folder is not ignored. */
static void read_ignored(struct search *search, const char *folder)
{
	struct bytes text = { "" };

	git_read_file(search->arena, path_join(search->arena, folder, ".gitignore"), &text);
	struct strlist lines = strlist_split(search->arena, text.data, '\n');

	for (size_t i = 0; i < lines.len && search->ignored.len < PATTERNS_MAX; i++) {
		bool negated = lines.items[i][0] == '!';
		char *pattern =
			(char *)(text_after(lines.items[i] + negated, "**/") ?: lines.items[i] + negated);

		if (text_ends_with(pattern, "/"))
			pattern[strlen(pattern) - 1] = '\0';
		if (pattern[0] != '#')
			vec_push(search->arena, &search->ignored,
				 { strchr(pattern, '/') ? folder : NULL, pattern + (pattern[0] == '/'),
				   negated });
	}
}

static bool is_ignored(const struct search *search, const char *path)
{
	bool ignored = false;

	vec_each(rule, &search->ignored) {
		const char *name = rule->base ? path + strlen(rule->base) + 1 : strrchr(path, '/') + 1;

		if (fnmatch(rule->pattern, name, rule->negated ? 0 : FNM_PATHNAME) == 0) {
			if (rule->negated)
				return false;
			ignored = true;
		}
	}
	return ignored;
}

static void search_folder(struct search *search, int dir, const char *name, const char *path, bool entered,
			  int level);

static void search_entry(struct search *search, const struct dir_entry *entry, const char *folder,
			 bool entered, int level)
{
	struct stat about;

	if (fstatat(entry->folder, entry->name, &about, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(about.st_mode))
		return;
	bool changed = is_in_run(search->guard, about.st_ctim);

	/* Where folders are counted so, this one holds no other. */
	if (!changed && (!entered || about.st_nlink == 2))
		return;
	const char *path = path_join(search->arena, folder, entry->name);

	entered = entered && !is_ignored(search, path);
	if ((changed || entered) && is_writable(search->guard, path))
		search_folder(search, entry->folder, entry->name, path, entered, level + 1);
}

/* ENTERED: git would come here. */
static void search_folder(struct search *search, int dir, const char *name, const char *path, bool entered,
			  int level)
{
	size_t outer = search->ignored.len;
	int r = 0;

	if (level > LEVELS_MAX || strlen(path) > PATH_MAX - NAME_MAX) {
		guard_tell(search->guard,
			   "%.200s... is too deep to search for new repositories; check it before you run "
			   "git add",
			   path);
		return;
	}
	if (entered && faccessat(dir, path_join(search->arena, name, ".gitignore"), F_OK, 0) == 0)
		read_ignored(search, path);
	for (int attempt = 0;
	     attempt == 0 || (attempt == 1 && r == -EACCES && changed_in_run(search->guard, path));
	     attempt++) {
		if (attempt)
			reopen_way(search->guard, path);
		dir_each(entry, dir, name, O_NOFOLLOW, r) {
			if (strcasecmp(entry.name, ".git") == 0 || streq(entry.name, "HEAD"))
				vec_push(search->arena, &search->found, path);
			else if (entry.type == DT_DIR || entry.type == DT_UNKNOWN)
				search_entry(search, &entry, path, entered, level);
		}
	}
	search->ignored.len = outer;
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
			search_folder(&search, AT_FDCWD, place->path, place->path, entered, 0);
	}
	return search.found;
}
