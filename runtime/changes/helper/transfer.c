/* A run's changes, each to its part of the engine. */
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/helper/job.h"
#include "runtime/hostfs/git_files.h"
#include "spec/paths/view.h"

static int by_repository(const void *a, const void *b)
{
	const struct judged *one = a, *other = b;

	return path_order(one->verdict.repository, other->verdict.repository)
		       ?: path_order(one->change.path, other->change.path);
}

/* An outer git folder is made before those in it. It is removed after them, by a second round. */
static int transfer_repositories(struct job *job, struct judged_list *list)
{
	struct changes folders = { 0 };
	const char *kept = NULL;

	if (list->len)
		qsort(list->items, list->len, sizeof(*list->items), by_repository);
	for (size_t first = 0, end = 0; first < list->len; first = end) {
		const char *dir = list->items[first].verdict.repository;

		while (end < list->len && streq(list->items[end].verdict.repository, dir))
			end++;
		int r = kept && path_within(dir, kept)
				? 1
				: repository_transfer(job, list->items + first, end - first);

		TRY(r);
		kept = r && !(kept && path_within(dir, kept)) ? dir : kept;
		for (size_t i = first; i < end && !r; i++)
			if (list->items[i].verdict.protected || list->items[i].verdict.role == ROLE_OTHER)
				vec_push(job->arena, &folders, list->items[i].change);
	}
	return files_remove_emptied(job, &folders);
}

/* With the skip-worktree bit, no commit records that the host lacks the run's version of PATH. */
static int mark(struct job *job, const char *path, bool skipped)
{
	auto_arena struct arena arena = { 0 };
	const char *top = path_parent(&arena, path);
	struct git_index index;

	while (!streq(top, "/") && access(path_join(&arena, top, ".git"), F_OK) < 0)
		top = path_parent(&arena, top);
	const char *dot_git = path_join(&arena, top, ".git");
	const char *dir =
		path_absolute(&arena, "/", git_read_pointer(&arena, dot_git, "gitdir: ") ?: dot_git);
	struct git_entries entries = { &(struct git_entry){ summary_name(top, path) }, 1 };

	if (!run_root_of(job->run, dir) || git_read_index(&arena, dir, &index) < 0 ||
	    !git_index_find(index.content, index.hash_len, &entries) || !entries.items->listed ||
	    entries.items->skipped == skipped)
		return 0;
	entries.items->skipped = skipped;
	int r = git_mark_index(&arena, &index, &entries);

	return r < 0 ? err_set(job->err, -r, "update %s/index", dir) : 0;
}

static bool is_protected_file(const struct judged *item)
{
	return !item->verdict.role && item->verdict.protected &&
	       !node_is_folder(item->change.to ?: item->change.from);
}

int transfer_unmark(struct job *job, const struct judged_list *list)
{
	if (!run_has(job->run, "marked"))
		return 0;
	vec_each(item, list)
		if (is_protected_file(item) && job_wants(job, item->change.path))
			TRY(mark(job, item->change.path, false));
	return 0;
}

static bool is_there(struct job *job, const struct change *change)
{
	const struct node *host;

	return host_find(job, change->path, &host) == 0 && job_same(job, change->to, host) > 0;
}

int transfer_run(struct job *job, const struct judged_list *list)
{
	struct judged_list in_git = { 0 };
	struct changes files = { 0 };
	struct strlist left = { 0 };

	job->from = job->undoing ? &job->run->result : &job->run->base;
	job->to = job->undoing ? &job->run->base : &job->run->result;
	vec_each(each, list) {
		struct judged item = *each;
		const char *path = item.change.path;

		if (item.verdict.denied || !job_wants(job, path))
			continue;
		if (job->undoing)
			item.change = (struct change){ path, each->change.to, each->change.from };
		if (item.verdict.role)
			vec_push(job->arena, &in_git, item);
		else if (!item.verdict.protected || is_there(job, &item.change) ||
			 job_may(job, item.verdict.protected, path))
			vec_push(job->arena, &files, item.change);
		else if (is_protected_file(&item))
			vec_push(job->arena, &left, path);
	}
	TRY(transfer_unmark(job, list));
	/* A repository comes after the folder that holds it, and goes before it. */
	TRY(files_transfer(job, &files));
	TRY(transfer_repositories(job, &in_git));
	TRY(files_remove_emptied(job, &files));
	if (left.len)
		TRY(run_mark(job->run, "marked", true, job->err));
	vec_each(path, &left)
		TRY(mark(job, *path, true));
	return 0;
}
