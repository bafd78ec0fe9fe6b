#include "runtime/changes/snapshot/skip.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/git_files.h"

/* The git folder of the checkout around PATH, and its NAME there; NULL if that folder is in no root. */
static const char *find_git_dir(struct arena *arena, const struct run *run, const char *path,
				const char **name)
{
	const char *top = path_parent(arena, path);

	while (!streq(top, "/") && access(path_join(arena, top, ".git"), F_OK) < 0)
		top = path_parent(arena, top);
	const char *dot_git = path_join(arena, top, ".git");
	const char *dir = path_absolute(arena, "/", git_read_pointer(arena, dot_git, "gitdir: ") ?: dot_git);

	*name = path + strlen(top) + !streq(top, "/");
	return run_root_of(run, dir) ? dir : NULL;
}

/* Whether the index in DIR lists ENTRY, which it fills in. */
static bool look_up(struct arena *arena, const char *dir, struct git_index *index, struct git_entry *entry)
{
	return git_read_index(arena, dir, index) == 0 &&
	       git_index_find(index->content, index->hash_len, &(struct git_entries){ entry, 1 }) &&
	       entry->listed;
}

static int set_bit(struct arena *arena, const char *dir, const char *name, bool skipped, struct err *err)
{
	struct git_entry entry = { name };
	struct git_index index;

	if (!look_up(arena, dir, &index, &entry) || entry.skipped == skipped)
		return 0;
	entry.skipped = skipped;
	int r = git_mark_index(arena, &index, &(struct git_entries){ &entry, 1 });

	return r < 0 ? err_set(err, -r, "update %s/index", dir) : 0;
}

int skip_on_host(const struct run *run, const char *path, bool skipped, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *name, *dir = find_git_dir(&arena, run, path, &name);

	return dir ? set_bit(&arena, dir, name, skipped, err) : 0;
}

int skip_hidden(const struct run *run, bool skipped, struct err *err)
{
	vec_each(path, &run->notes.hidden) {
		auto_arena struct arena arena = { 0 };
		struct git_entry entry = { 0 };
		struct git_index index;
		const char *dir = find_git_dir(&arena, run, *path, &entry.name);

		if (dir && look_up(&arena, dir, &index, &entry) && !entry.skipped)
			TRY(set_bit(&arena, run_place_of(&arena, run, dir), entry.name, skipped, err));
	}
	return 0;
}
