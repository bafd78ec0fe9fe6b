#include "runtime/changes/snapshot/scan.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/changes/snapshot/overlap.h"
#include "runtime/changes/snapshot/skip.h"
#include "runtime/changes/snapshot/walk.h"
#include "spec/paths/view.h"

#define BYTES_MAX ((uint64_t)SCAN_GIB_MAX << 30)
#define REMEDY "list the large folders in .gitignore, or add --changes live"

void progress_step(struct progress *progress, uint64_t size)
{
	uint64_t now = now_ms();

	progress->done += size;
	if (progress->due_ms && now >= progress->due_ms)
		say("%s: %" PRIu64 " of %" PRIu64 " MiB", progress->doing, progress->done >> 20,
		    progress->total >> 20);
	if (now >= progress->due_ms)
		progress->due_ms = now + (progress->due_ms ? 3000 : 1000);
}

int scan_folder(struct arena *arena, const char *file, const char *path, struct tree *tree, struct err *err)
{
	return walk_root(&(struct walk){ arena, .tree = tree, .err = err }, file, path);
}

/* An arena would keep each smaller copy of a tree that grows, so it starts with room for about EXPECTED
 * nodes. */
static int walk_roots(struct walk *walk, size_t expected)
{
	struct timespec began;

	walk->tree->cap = expected + 256;
	walk->tree->items = arena_alloc(walk->arena, walk->tree->cap * sizeof(struct node));

	clock_gettime(CLOCK_REALTIME_COARSE, &began);
	vec_each(root, &walk->run->notes.roots)
		TRY(walk_root(walk, walk->base ? run_place_of(walk->arena, walk->run, *root) : *root, *root));
	tree_mark_fresh(walk->tree, began);
	return 0;
}

static bool wants_bytes(const struct node *node)
{
	return !node_is_folder(node) && !node->is.pack && !(node->is.flags & NODE_UNREAD);
}

/* Gives each file that is as it was in EARLIER its stored bytes. Returns the size of the others. */
static uint64_t reuse(struct packs *store, const struct tree *earlier, struct tree *tree)
{
	uint64_t missing = 0;
	size_t at = 0;

	vec_each(node, tree) {
		while (at < earlier->len && !streq(earlier->items[at].path, node->path) &&
		       path_order(earlier->items[at].path, node->path) < 0)
			at++;
		const struct node *old = at < earlier->len && streq(earlier->items[at].path, node->path)
						 ? &earlier->items[at++]
						 : NULL;

		if (wants_bytes(node) && old && old->is.pack && packs_same_bytes(store, old, node) > 0) {
			node->is.pack = old->is.pack;
			node->is.offset = old->is.offset;
		}
		missing += wants_bytes(node) ? MIN(node->is.size, BYTES_MAX + 1) : 0;
	}
	return missing;
}

/* A file that is replaced or cut short while we read it counts as unread, as does one that is closed to us.
 */
static int store_rest(struct packs *store, struct tree *tree, uint64_t missing, struct err *err)
{
	struct progress progress = { "taking a snapshot", MIN(missing, BYTES_MAX) };

	vec_each(node, tree) {
		if (!wants_bytes(node))
			continue;
		int r = node->is.size > BYTES_MAX - progress.done ? -ENODATA : packs_add(store, node);

		if (r == -EACCES || r == -ENOENT || r == -ENODATA || r == -ELOOP)
			node->is.flags |= NODE_UNREAD;
		else if (r < 0)
			return err_set(err, -r, "keep a copy of %s in %s", node->path, store->folder);
		progress_step(&progress, r < 0 ? 0 : node->is.size);
	}
	return 0;
}

static bool is_identical(const struct tree *a, const struct tree *b)
{
	for (size_t i = 0; i < a->len && a->len == b->len; i++)
		if (memcmp(&a->items[i].is, &b->items[i].is, sizeof(struct stamp)) != 0 ||
		    !streq(a->items[i].path, b->items[i].path))
			return false;
	return a->len == b->len;
}

/* The project's "latest" is another name for the last tree of the host. It only saves work. */
static void note_latest(struct arena *arena, const struct packs *store, const struct run *run,
			const char *name)
{
	const char *draft = path_join(arena, run->record.folder, "latest");

	if (link(path_join(arena, run->record.folder, name), draft) == 0)
		(void)!rename(draft, path_join(arena, store->folder, "latest"));
	unlink(draft);
}

/* Another run may replace "latest" at any time, so we read it under our own name. */
static struct tree take_latest(struct arena *arena, const struct packs *store, const struct run *run)
{
	struct tree latest = { 0 };
	struct err unused;

	if (link(path_join(arena, store->folder, "latest"), path_join(arena, run->record.folder, "base")) ==
	    0)
		tree_load(arena, run->record.folder, "base", &latest, &unused);
	return latest;
}

int scan_base(struct arena *arena, struct packs *store, struct run *run, struct err *err)
{
	struct tree latest = take_latest(arena, store, run);
	int r = walk_roots(&(struct walk){ arena, store, run, NULL, SCAN_NODES_MAX, &run->base, err },
			   latest.len);

	if (r < 0)
		return r == -E2BIG ? err_remedy(err, REMEDY) : r;
	uint64_t missing = reuse(store, &latest, &run->base);

	if (missing > BYTES_MAX) {
		err_msg(err, EFBIG, "the snapshot would copy more than %d GiB", SCAN_GIB_MAX);
		return err_remedy(err, REMEDY);
	}
	if (store_rest(store, &run->base, missing, err) < 0)
		return err_remedy(err, "make room there, " REMEDY);
	if (latest.len && is_identical(&latest, &run->base))
		return 0;
	TRY(tree_save(run->record.folder, "base", &run->base, err));
	note_latest(arena, store, run, "base");
	return 0;
}

int scan_result(struct arena *arena, struct packs *store, struct run *run, bool keep, struct err *err)
{
	struct tree earlier = run->base;
	bool review = run_is(run, "review");

	if (review)
		TRY(tree_load(arena, run->record.folder, "copied", &earlier, err));
	/* An index that the command left locked keeps its bits; that must not cost the review. */
	if (review && keep && skip_hidden(run, false, err) < 0)
		err_report(err);

	TRY(walk_roots(&(struct walk){ arena, store, run, &run->base, 0, &run->result, err }, run->base.len));
	uint64_t missing = reuse(store, &earlier, &run->result);

	if (!keep)
		return 0;
	TRY(store_rest(store, &run->result, missing, err));
	if (is_identical(&run->base, &run->result) &&
	    link(path_join(arena, run->record.folder, "base"),
		 path_join(arena, run->record.folder, "result")) == 0)
		return 0;
	TRY(review ? 0 : overlap_note(arena, run, err));
	TRY(tree_save(run->record.folder, "result", &run->result, err));
	if (!review)
		note_latest(arena, store, run, "result");
	return 0;
}
