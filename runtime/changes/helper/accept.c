/* Held changes. To ask for them is to accept them, protected as they all are. */
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/helper/job.h"
#include "runtime/changes/snapshot/scan.h"
#include "runtime/trust/spans.h"

int held_as_run(struct job *job, const struct held *held, struct run *run, struct judged_list *list)
{
	auto_free char *folder = realpath(held->folder, NULL);
	struct arena *arena = job->arena;

	if (!folder)
		return err_set(job->err, errno, "find %s", held->folder);
	*run = (struct run){ job->run->record };
	vec_push(arena, &run->notes.roots, "/");
	vec_push(arena, &run->notes.protected, held->path);
	TRY(scan_folder(arena, path_join(arena, folder, "base"), held->path, &run->base, job->err));
	TRY(scan_folder(arena, path_join(arena, folder, "new"), held->path, &run->result, job->err));
	return summary_list(arena, job->store, run, list, job->err);
}

/* A path in a held folder takes only that part, and leaves the change held. */
static bool is_touched(const struct job *job, const struct held *held)
{
	vec_each(wanted, &job->paths)
		if (path_within(*wanted, held->path))
			return true;
	return job_wants(job, held->path);
}

static int transfer(struct job *job, const struct held *held, const struct judged_list *list)
{
	struct changes changes = { 0 };

	vec_each(item, list) {
		const struct change *change = &item->change;

		if (!job_wants(job, change->path))
			continue;
		vec_push(job->arena, &changes, *change);
		if (!node_is_folder(change->to ?: change->from))
			say("accepting %s %s",
			    !change->from ? "the new"
			    : change->to  ? "the changed"
					  : "the removal of",
			    summary_name(job->cwd, change->path));
	}
	if (!streq(held->kind, HELD_GIT_SETTINGS) || changes.len != 1)
		return files_transfer(job, &changes);
	job->locking = true;
	int r = settings_transfer(job, changes.items);

	job->locking = false;
	return r;
}

int held_apply(struct job *job)
{
	job->confirmed = true;
	vec_each(held, &job->run->held) {
		struct judged_list list = { 0 };
		size_t left = job->conflicts.len + job->passed.len;
		struct run run;

		if (!is_touched(job, held))
			continue;
		TRY(held_as_run(job, held, &run, &list));
		int permit = permit_begin(held->path, job->err);
		int r = permit < 0 ? permit : job_expose(job, &run.notes.protected) ?: transfer(job, held, &list);

		spans_end();
		permit_end(&permit);
		TRY(r);
		if (left == job->conflicts.len + job->passed.len && job_wants(job, held->path))
			TRY(held_settle(held, job->err));
	}
	return 0;
}

int held_discard(struct job *job)
{
	vec_each(held, &job->run->held) {
		if (!job_wants(job, held->path))
			continue;
		TRY(held_settle(held, job->err));
		say("discarded the held change to %s", summary_name(job->cwd, held->path));
	}
	return 0;
}
