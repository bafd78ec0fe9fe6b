#include "runtime/changes/helper/verbs.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/helper/show.h"
#include "runtime/changes/snapshot/scan.h"
#include "runtime/changes/snapshot/sync.h"
#include "runtime/trust/spans.h"

/* Without the LOCK, a run that is still going is shown as it is now. */
static int load(struct job *job, int lock, struct judged_list *list)
{
	struct run *run = job->run;

	if (!run->notes.roots.len)
		return 0;
	TRY(tree_load(job->arena, run->record.folder, "base", &run->base, job->err));
	int r = tree_load(job->arena, run->record.folder, "result", &run->result, job->err);

	if (r != -ENOENT && r != -ESTALE) {
		TRY(r);
	} else {
		*job->err = (struct err){ 0 };
		TRY(lock < 0 ? 0 : run_mark(run, "result", false, job->err));
		TRY(scan_result(job->arena, job->store, run, lock >= 0, job->err));
		TRY(lock < 0 ? 0 : snapshot_sync(run->record.folder, job->err));
		if (lock >= 0 && !run_is(run, "review"))
			say("the end of run %s was not recorded, so all that has changed until now counts as "
			    "its work",
			    run->record.id);
	}
	return summary_list(job->arena, job->store, run, list, job->err);
}

int verb_diff(struct job *job, const char *format, int out)
{
	auto_fd int lock = run_lock(job->run, job->err);
	auto_file FILE *file = fdopen(out, "w");
	struct judged_list list = { 0 };

	if (!file)
		return err_set(job->err, errno, "write the changes");
	TRY(lock == -EBUSY ? 0 : lock);
	*job->err = (struct err){ 0 };
	TRY(load(job, lock, &list));
	return show_changes(job, &list, format, file);
}

static void tell_each(const struct strlist *names, const char *what)
{
	vec_each(name, names)
		say("%s: %s", *name, what);
}

static int report(struct job *job)
{
	const struct run *run = job->run;

	tell_each(&job->merged, "merged with the host's changes");
	vec_each(passed, &job->passed)
		if (!strlist_has(&job->lost, passed->key))
			say("%s: left alone, as %s", passed->key, passed->value);
	tell_each(&job->lost, "changed or removed since the run began, and not brought back, as no snapshot "
			      "holds an ignored folder");
	tell_each(&job->conflicts, job->undoing ? "left alone, as it has changed since the run"
						: "conflict: the host has changed it too, so it stays");
	if (job->conflicts.len && !job->undoing)
		say("see the run's side with 'hedgerow diff %s -- PATH'; once it is settled, 'hedgerow "
		    "discard %s'",
		    run->record.id, run->record.id);
	tell_each(&job->waiting, "not applied, as host tools run it unasked");
	if (job->waiting.len)
		say("to accept one, name it: hedgerow apply %s -- PATH", run->record.id);
	return job->conflicts.len || job->waiting.len || job->lost.len;
}

static int with_permits(struct job *job, const struct judged_list *list)
{
	VEC(int) permits = { 0 };
	int r = 0;

	job->scratch = path_join(job->arena, job->run->record.folder, "scratch");
	TRY(tree_remove(AT_FDCWD, job->scratch, job->err));
	TRY(dir_create(AT_FDCWD, job->scratch, 0700, job->err));
	vec_each(root, &job->run->notes.roots)
		if (r >= 0)
			vec_push(job->arena, &permits, r = permit_begin(*root, job->err));
	r = r < 0 ? r : job_expose(job, &job->run->notes.roots) ?: transfer_run(job, list);
	spans_end();
	vec_each(permit, &permits)
		permit_end(permit);
	return r < 0 ? r : tree_remove(AT_FDCWD, job->scratch, job->err);
}

static bool confirm(const struct job *job)
{
	char answer[16] = "";

	if (!job->waiting.len || !isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
		return false;
	tell_each(&job->waiting, "host tools run it unasked");
	fputs("hedgerow: apply these too? [y/N] ", stderr);
	return fgets(answer, sizeof(answer), stdin) &&
	       (!strcasecmp(text_trim(answer), "y") || !strcasecmp(text_trim(answer), "yes"));
}

/* The trees stay, for diff and undo. */
static int close_review(struct job *job)
{
	TRY(run_mark(job->run, "applied", true, job->err));
	TRY(run_mark(job->run, "copy", false, job->err));
	return run_mark(job->run, "layers", false, job->err);
}

static bool copy_has_more(struct job *job, const struct judged_list *list)
{
	vec_each(item, list) {
		if (!item->change.to || !(item->change.to->is.flags & NODE_UNREAD) || item->verdict.denied)
			continue;
		say("the review stays open, since only its copy has %s",
		    run_place_of(job->arena, job->run, item->change.path));
		return true;
	}
	return false;
}

static int apply_trees(struct job *job)
{
	struct run *run = job->run;
	auto_fd int lock = run_lock(run, job->err);
	struct judged_list list = { 0 };

	TRY(lock < 0 ? lock : load(job, lock, &list));
	job->trusted = !run_is(run, "review");
	strlist_extend(job->arena, &run->notes.named, &job->paths);
	if (job->paths.len)
		TRY(notes_save(run->record.folder, &run->notes, job->err));
	TRY(with_permits(job, &list));
	if (confirm(job)) {
		job->confirmed = true;
		job->waiting.len = job->conflicts.len = job->passed.len = 0;
		TRY(with_permits(job, &list));
	}
	if (job->paths.len ||
	    (!job->trusted && (job->conflicts.len || job->waiting.len || copy_has_more(job, &list))))
		return 0;
	TRY(job->trusted ? 0 : close_review(job));
	return run_mark(run, "undone", false, job->err);
}

int verb_apply(struct job *job)
{
	struct run *run = job->run;
	bool trees = run_is_open(run) || run_has(run, "undone");

	if (!trees && !run->held.len) {
		say("run %s has nothing that waits to be applied", run->record.id);
		return 0;
	}
	TRY(trees ? apply_trees(job) : held_apply(job));
	int status = report(job);

	if (job->written)
		say("applied %s run %s", status || job->paths.len ? "a part of" : "the changes of",
		    run->record.id);
	else if (!status)
		say("the host already has %s",
		    job->paths.len ? "all that the run changed there" : "those changes");
	return status;
}

static int check_overlap(struct job *job, bool named)
{
	const char *id = job->run->record.id, *others = summary_few(job->arena, &job->run->notes.beside);

	if (!*others || job->paths.len)
		return 0;
	if (named) {
		say("run %s overlapped %s, whose changes in that time are taken back too", id, others);
		return 0;
	}
	err_msg(job->err, EBUSY,
		"nothing was undone: run %s overlapped %s, and nothing tells whose a change was", id, others);
	return err_remedy(job->err,
			  "name the paths with 'hedgerow undo %s -- PATH...', or take back the work of both "
			  "with 'hedgerow undo %s'",
			  id, id);
}

static void tell_held(struct job *job)
{
	struct strlist names = { 0 };

	vec_each(held, &job->run->held)
		if (job_wants(job, held->path))
			job_note(job, &names, held->path);
	if (names.len)
		say("still held, and not on the host: %s; to drop what is held: hedgerow discard %s",
		    summary_few(job->arena, &names), job->run->record.id);
}

int verb_undo(struct job *job, bool named)
{
	struct run *run = job->run;
	struct judged_list list = { 0 };

	if (!run->notes.roots.len) {
		err_msg(job->err, ENOENT, "run %s took no snapshot", run->record.id);
		return err_remedy(job->err, "next time, add --changes checkpoint");
	}
	auto_fd int lock = run_lock(run, job->err);

	TRY(lock < 0 ? lock : load(job, lock, &list));
	TRY(check_overlap(job, named));
	job->undoing = job->trusted = true;
	TRY(run_is(run, "review") ? 0 : ignored_list_lost(job));
	TRY(run_mark(run, "undone", true, job->err));
	TRY(with_permits(job, &list));
	int status = report(job);
	bool whole = !status && !job->passed.len && !job->partial;

	if (job->written)
		say("undid %srun %s; to take that back: hedgerow apply %s",
		    whole && !job->paths.len ? "" : "a part of ", run->record.id, run->record.id);
	else if (whole)
		say("nothing of run %s is left to undo; to bring it back: hedgerow apply %s", run->record.id,
		    run->record.id);
	else
		say("nothing more of run %s can be undone", run->record.id);
	tell_held(job);
	return status;
}

int verb_discard(struct job *job, bool named)
{
	struct run *run = job->run;
	struct judged_list list = { 0 };

	if (run->held.len && !run_is_open(run))
		return held_discard(job);
	if (!run_is_open(run) && (!named || job->paths.len)) {
		say("nothing of run %s waits; to drop its snapshot: hedgerow discard %s", run->record.id,
		    run->record.id);
		return 0;
	}
	auto_fd int lock = run_lock(run, job->err);

	TRY(lock);
	if (run_has(run, "marked"))
		TRY(load(job, lock, &list) ?: transfer_unmark(job, &list));
	strlist_extend(job->arena, &run->notes.denied, &job->paths);
	TRY(job->paths.len ? notes_save(run->record.folder, &run->notes, job->err) : run_drop(run, job->err));
	say("discarded %s %s", job->paths.len ? "that part of review" : "run", run->record.id);
	return 0;
}
