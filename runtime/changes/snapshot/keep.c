#include "runtime/changes/snapshot/keep.h"

#include <sys/file.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "runtime/changes/snapshot/run.h"

enum {
	DAY = 24 * 3600
};

struct ids VEC_OF(uint64_t);

static bool is_older(time_t then, int days)
{
	return time(NULL) - then > (time_t)days * DAY;
}

static int add_packs(struct arena *arena, const char *folder, const char *name, struct ids *ids,
		     struct err *err)
{
	auto_arena struct arena draft = { 0 };
	struct tree tree = { 0 };
	int r = tree_load(&draft, folder, name, &tree, err);

	vec_each(node, &tree)
		if (node->is.pack && (!ids->len || ids->items[ids->len - 1] != node->is.pack))
			vec_push(arena, ids, node->is.pack);
	return r == -ENOENT ? 0 : r;
}

static int by_number(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static int find_needed(struct arena *arena, const char *folder, struct ids *ids, struct err *err)
{
	const char *latest = path_join(arena, folder, "latest"), *names[] = { "base", "result" };
	struct runs runs = { 0 };
	struct stat about;

	TRY(runs_list(arena, folder, &runs, err));
	vec_each(run, &runs) {
		array_each(name, names) {
			int r = add_packs(arena, run->record.folder, *name, ids, err);

			TRY(r == -ESTALE ? 0 : r);
		}
	}
	if (stat(latest, &about) < 0 || is_older(about.st_ctime, KEEP_DAYS) ||
	    add_packs(arena, folder, "latest", ids, err) < 0)
		TRY(tree_remove(AT_FDCWD, latest, err));
	vec_push(arena, ids, 0);
	qsort(ids->items, ids->len, sizeof(*ids->items), by_number);
	return 0;
}

/* While someone uses the store, it is left for the next time. */
static int sweep_packs(struct arena *arena, const char *folder, struct err *err)
{
	auto_fd int packs = open(path_join(arena, folder, "packs"), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct ids ids = { 0 };
	int r;

	if (packs < 0 || flock(packs, LOCK_EX | LOCK_NB) < 0)
		return 0;
	TRY(find_needed(arena, folder, &ids, err));
	dir_each(entry, packs, ".", 0, r) {
		uint64_t id = strtoull(entry.name, NULL, 16);

		if (!bsearch(&id, ids.items, ids.len, sizeof(id), by_number))
			TRY(tree_remove(packs, entry.name, err));
	}
	return r < 0 ? err_set(err, -r, "list %s/packs", folder) : 0;
}

static int prune(const char *folder, bool sweep, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct runs runs = { 0 };
	size_t kept = 0;

	TRY(runs_list(&arena, folder, &runs, err));
	vec_each(run, &runs) {
		bool whole = run->notes.roots.len;

		if (run->held.len || run_is_open(run))
			continue;
		kept += whole;
		if ((!whole || kept <= KEEP_RUNS) &&
		    !is_older((time_t)(run->record.began_ns / 1000000000), whole ? KEEP_DAYS : 1))
			continue;
		auto_fd int lock = run_lock(run, err);

		if (lock == -EBUSY)
			continue;
		TRY(lock < 0 ? lock : run_drop(run, err));
		sweep = true;
	}
	return sweep ? sweep_packs(&arena, folder, err) : 0;
}

int keep_recent(const char *folder, bool sweep, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *all = path_parent(&arena, folder);
	struct strlist names = { 0 };
	struct stat about;

	/* The time of the folder of all projects is that of the last round, or of the last new project. */
	if (stat(all, &about) < 0 || !is_older(about.st_mtime, 1))
		return prune(folder, sweep, err);
	utimensat(AT_FDCWD, all, NULL, 0);
	TRY(dir_list(&arena, all, &names, err));
	vec_each(name, &names)
		TRY(prune(path_join(&arena, all, *name), true, err));
	return 0;
}
