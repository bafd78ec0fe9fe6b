#include "runtime/changes/snapshot/skip.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "runtime/changes/index.h"

/* The git folder of the checkout around PATH, and its NAME there; NULL if that folder is in no root. */
static const char *find_git_dir(struct arena *arena, const struct run *run, const char *path,
				const char **name)
{
	const char *top = checkout_around(arena, path, name);

	if (!top)
		return NULL;
	const char *dot_git = path_join(arena, top, ".git");
	const char *dir = path_absolute(arena, "/", git_read_pointer(arena, dot_git, "gitdir: ") ?: dot_git);

	return run_root_of(run, dir) ? dir : NULL;
}

/* A damaged index has no bit that git would heed. */
static int worded(int r, const char *dir, struct err *err)
{
	return r >= 0 || r == -ENOENT || r == -EBADMSG ? 0 : err_set(err, -r, "update %s/index", dir);
}

int skip_on_host(const struct run *run, const char *path, bool skipped, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *name, *dir = find_git_dir(&arena, run, path, &name);

	return dir ? worded(index_set_skipped(dir, name, skipped), dir, err) : 0;
}

int skip_hidden(const struct run *run, bool skipped, struct err *err)
{
	vec_each(path, &run->notes.hidden) {
		auto_arena struct arena arena = { 0 };
		const char *name, *dir = find_git_dir(&arena, run, *path, &name);
		int r = dir ? index_get_skipped(dir, name) : -ENOENT;

		if (r == 0)
			r = index_set_skipped(dir = run_place_of(&arena, run, dir), name, skipped);
		TRY(worded(r, dir, err));
	}
	return 0;
}
