/* A checkpoint's or a review's steps before and after the command. */
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/changes/snapshot/copy.h"
#include "runtime/changes/snapshot/keep.h"
#include "runtime/changes/snapshot/scan.h"
#include "runtime/changes/snapshot/skip.h"
#include "runtime/changes/snapshot/summary.h"
#include "runtime/changes/snapshot/sync.h"
#include "runtime/launch/plan.h"
#include "runtime/trust/spans.h"
#include "spec/paths/facts.h"

struct snapshot {
	struct run run;
	int lock;
	bool quiet;
};

static void note_place(struct arena *arena, const struct place *place, struct run *run)
{
	struct notes *notes = &run->notes;

	if (!run_root_of(run, place->path))
		return;
	if (place->lock && place->kind == KIND_FOLDER && !access_shows_host(place->access))
		vec_push(arena, &notes->own, place->path);
	if (!run_is(run, "review"))
		return;
	if (place->access == ACCESS_HIDDEN && place->kind == KIND_FILE)
		vec_push(arena, &notes->hidden, place->path);
	vec_push(arena, place->access == ACCESS_WRITE && !place->kept ? &notes->granted : &notes->denied,
		 place->path);
}

static void make_notes(const struct planner *planner, struct run *run)
{
	const struct files_facts *files = planner->facts.files;
	struct arena *arena = planner->arena;
	bool review = request_changes(planner->request) == CHANGES_REVIEW;

	run->notes = (struct notes){ .roots = files->roots,
				     .git_dirs = files->root_git_dirs,
				     .protected = files->host_runs };
	vec_push(arena, &run->notes.mode, review ? "review" : "checkpoint");
	if (planner->facts.image)
		vec_push(arena, &run->notes.mode, "image");
	vec_each(place, &files->view)
		note_place(arena, place, run);
	vec_each(pattern, &files->root_denials)
		vec_push(arena, &run->notes.patterns, judge_pattern_text(arena, *pattern));
}

static void tell_unread(struct arena *arena, const struct run *run)
{
	struct strlist names = { 0 };

	vec_each(node, &run->base)
		if (node->is.flags & NODE_UNREAD)
			vec_push(arena, &names, summary_name(run->record.workspace, node->path));
	if (names.len)
		say("the snapshot lacks what could not be read: %s", summary_few(arena, &names));
}

static int take_base(void *context, int channel, struct err *err)
{
	struct run *run = context;
	struct arena *arena = &(struct arena){ 0 }; /* ends with this process */
	auto_packs struct packs store = PACKS_INIT;

	(void)channel;
	TRY(packs_open(&store, path_parent(arena, run->record.folder), err));
	TRY(scan_base(arena, &store, run, err));
	tell_unread(arena, run);
	if (run_is(run, "review") && copy_make(arena, &store, run, err) < 0)
		return err_remedy(err, "make room there, or list the large folders in .gitignore");
	TRY(notes_save(run->record.folder, &run->notes, err));
	return skip_hidden(run, true, err);
}

static int begin_new(struct planner *planner, struct snapshot *self)
{
	struct run *run = &self->run;
	auto_fd int folder = record_open(planner->record, planner->err);
	struct err ignored;

	TRY(folder);
	auto_free char *real = realpath(planner->record->folder, NULL);

	if (!real)
		return err_set(planner->err, errno, "find %s", planner->record->folder);
	run->record = *planner->record;
	run->record.folder = arena_strdup(planner->arena, real);
	self->lock = run_lock(run, planner->err);
	int r = self->lock < 0 ? self->lock : run_as_owner(run, take_base, run, -1, planner->err);

	if (r < 0 && run_drop(run, &ignored) == 0)
		keep_recent(path_parent(planner->arena, real), true, &ignored);
	return r;
}

/* The copy's tree fails to load if a power cut may have torn the copy. */
static int reopen(void *context, int channel, struct err *err)
{
	const struct run *run = context;

	(void)channel;
	TRY(tree_load(&(struct arena){ 0 }, run->record.folder, "copied", &(struct tree){ 0 }, err));
	TRY(notes_save(run->record.folder, &run->notes, err));
	TRY(run_mark(run, "result", false, err));
	return skip_hidden(run, true, err);
}

static bool same_texts(struct arena *arena, const struct strlist *a, const struct strlist *b)
{
	return a->len == b->len && streq(strlist_join(arena, a, "\n"), strlist_join(arena, b, "\n"));
}

/* What was denied or protected in an earlier run of the review stays so. */
static int resume(struct planner *planner, struct snapshot *self)
{
	struct arena *arena = planner->arena;
	struct notes *notes = &self->run.notes;
	struct runs runs = { 0 };
	struct run *earlier;

	TRY(runs_list(arena, NULL, &runs, planner->err));
	TRY(runs_pick(&runs, planner->request->from, false, &earlier, planner->err));
	if (!run_is_open(earlier) || !same_texts(arena, &earlier->notes.roots, &notes->roots)) {
		err_msg(planner->err, EINVAL, "run %s is not an open review of these folders",
			earlier->record.id);
		return err_remedy(planner->err, "'hedgerow diff --list' shows the open ones");
	}
	TRY(self->lock = run_lock(earlier, planner->err));
	strlist_extend(arena, &notes->mode, &earlier->notes.mode);
	strlist_extend(arena, &notes->protected, &earlier->notes.protected);
	strlist_extend(arena, &notes->denied, &earlier->notes.denied);
	strlist_extend(arena, &notes->patterns, &earlier->notes.patterns);
	*planner->record = self->run.record = earlier->record;
	auto_free char *real = realpath(earlier->record.folder, NULL);

	self->run.record.folder = arena_strdup(arena, real ?: earlier->record.folder);
	return run_as_owner(&self->run, reopen, &self->run, -1, planner->err);
}

int plan_check_changes(const struct planner *planner)
{
	bool foreign = mode_is_foreign(planner->request);

	if (request_changes(planner->request) != CHANGES_REVIEW ||
	    (!foreign && planner->aim != PLAN_TO_WRITE))
		return 0;
	err_msg(planner->err, EINVAL, "a review needs hedgerow's own sandbox, and %s",
		foreign ? "this command would run outside it" : "a bundle would write to the host");
	return err_remedy(planner->err, "add --changes live");
}

int plan_snapshot(struct planner *planner)
{
	if (planner->aim != PLAN_TO_RUN || !planner->facts.files->roots.len)
		return 0;
	struct snapshot *self = arena_new(planner->arena, struct snapshot);

	self->quiet = planner->request->quiet;
	make_notes(planner, &self->run);
	TRY(planner->request->from ? resume(planner, self) : begin_new(planner, self));
	planner->snapshot = self;
	return 0;
}

int plan_redirect(struct planner *planner)
{
	if (!planner->snapshot || !run_is(&planner->snapshot->run, "review"))
		return 0;
	return copy_redirect(planner->arena, &planner->snapshot->run, &planner->plan, planner->err);
}

static int take_result(void *context, int channel, struct err *err)
{
	struct snapshot *self = context;
	struct run *run = &self->run;
	struct arena *arena = &(struct arena){ 0 }; /* ends with this process */
	auto_packs struct packs store = PACKS_INIT;
	struct judged_list list = { 0 };
	struct strlist written = { 0 };

	(void)channel;
	TRY(packs_open(&store, path_parent(arena, run->record.folder), err));
	TRY(tree_load(arena, run->record.folder, "base", &run->base, err));
	TRY(scan_result(arena, &store, run, true, err));
	TRY(summary_list(arena, &store, run, &list, err));
	if (run_is(run, "review"))
		TRY(copy_list_written(arena, run, &written, err));
	else
		written = summary_touched(arena, run);
	if (!summary_matters(&list) && !written.len)
		return run_drop(run, err);
	if (!self->quiet)
		summary_say(arena, run, &list, &written);
	return snapshot_sync(run->record.folder, err);
}

void plan_finish(struct planner *planner)
{
	spans_end();
	struct snapshot *self = ptr_take(planner->snapshot);
	struct err err = { 0 };

	if (!self)
		return;
	if (run_as_owner(&self->run, take_result, self, -1, &err) < 0) {
		err_remedy(&err, "'hedgerow diff' tries again");
		err_report(&err);
	}
	fd_close(&self->lock);
	if (keep_recent(path_parent(planner->arena, self->run.record.folder), false, &err) < 0)
		err_report(&err);
}
