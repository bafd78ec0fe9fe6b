#include "runtime/changes/snapshot/overlap.h"

#include <sys/file.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/trust/spans.h"

static bool shares_root(const struct run *run, const struct run *other)
{
	vec_each(root, &run->notes.roots)
		if (run_root_of(other, *root))
			return true;
	return false;
}

static bool ran_since(struct arena *arena, const struct run *run, int64_t since)
{
	struct inode result;
	int r = inode_look(path_join(arena, run->record.folder, "result"), &result);

	if (r != -ENOENT)
		return r < 0 || result.at.written > since;
	auto_fd int lock = open(path_join(arena, run->record.folder, "lock"), O_RDONLY | O_CLOEXEC);

	return lock < 0 ? errno != ENOENT : flock(lock, LOCK_SH | LOCK_NB) < 0;
}

static int name_checkpoints(struct arena *arena, struct run *run, struct err *err)
{
	struct runs all = { 0 };

	TRY(runs_list(arena, NULL, &all, err));
	vec_each(other, &all)
		if (!streq(other->record.id, run->record.id) && run_is(other, "checkpoint") &&
		    (shares_root(run, other) || shares_root(other, run)) &&
		    ran_since(arena, other, (int64_t)run->record.began_ns))
			vec_push(arena, &run->notes.beside, arena_printf(arena, "run %s", other->record.id));
	return 0;
}

/* A run in a subfolder, or in a linked worktree, has a span on the git folder. */
static int read_spans(struct arena *arena, const char *root, struct spans *spans, struct err *err)
{
	for (const char *path = path_join(arena, root, ".git");; path = path_parent(arena, path)) {
		struct inode inode;
		int r = inode_look(path, &inode);

		if (r < 0 && r != -ENOENT && r != -ENOTDIR)
			return err_set(err, -r, "look at %s", path);
		TRY(r < 0 ? 0 : spans_read(arena, &inode, spans, err));
		if (streq(path, "/"))
			return 0;
	}
}

/* The spans of one run have one start, and RUN's own are among them. */
static int name_the_rest(struct arena *arena, struct run *run, struct err *err)
{
	struct spans spans = { 0 };
	int64_t one = 0;

	vec_each(root, &run->notes.roots)
		TRY(read_spans(arena, *root, &spans, err));
	vec_each(span, &spans) {
		if (span->end <= (int64_t)run->record.began_ns)
			continue;
		one = one ?: span->start;
		if (span->start != one && !run->notes.beside.len)
			vec_push(arena, &run->notes.beside,
				 "a run that kept no snapshot (or an apply or undo)");
	}
	return 0;
}

int overlap_note(struct arena *arena, struct run *run, struct err *err)
{
	struct err unread;

	run->notes.beside.len = 0;
	if (name_checkpoints(arena, run, &unread) < 0 || name_the_rest(arena, run, &unread) < 0)
		vec_push(arena, &run->notes.beside,
			 arena_printf(arena, "perhaps another run (%s)", unread.cause));
	return run->notes.beside.len ? notes_save(run->record.folder, &run->notes, err) : 0;
}
