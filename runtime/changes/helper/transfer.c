/* A run's changes, each to its part of the engine. */
#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/helper/job.h"
#include "runtime/changes/snapshot/skip.h"
#include "runtime/trust/seals.h"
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
			TRY(skip_on_host(job->run, item->change.path, false, job->err));
	return 0;
}

static bool is_there(struct job *job, const struct change *change)
{
	const struct node *host;

	return host_find(job, change->path, &host) == 0 && job_same(job, change->to, host) > 0;
}

/* A project's policy that the user has saved or accepted is not the run's work. */
static bool is_trusted_policy(struct job *job, const struct node *node)
{
	struct strlist seals;
	struct bytes text;

	return node && text_ends_with(node->path, "/" PROJECT_POLICY) &&
	       seals_read(job->arena, SEAL_PROJECT, node->path, &seals, NULL, &(struct err){ 0 }) > 0 &&
	       packs_read(job->store, job->arena, node, &text) == 0 &&
	       strlist_has(&seals, seal_of_policy(job->arena, node->path, node->path, text));
}

/* Returns 1 if an undo must leave it. MOVED is set if that holds for all below it too. */
static int is_the_users(struct job *job, const struct judged *item, const char **moved)
{
	const char *path = item->change.path;
	int r = item->change.from || item->verdict.role ? 0 : moved_from_unkept(job, item->change.to);

	if (r < 0 || (!r && !is_trusted_policy(job, item->change.to)))
		return r;
	*moved = r ? path : *moved;
	say("%s: left alone, as %s", summary_name(job->cwd, path),
	    r ? "the run moved it here from an ignored folder" : "you have trusted it");
	return job->partial = true;
}

int transfer_run(struct job *job, const struct judged_list *list)
{
	struct judged_list in_git = { 0 };
	struct changes files = { 0 };
	struct strlist left = { 0 };
	const char *moved = NULL;

	job->from = job->undoing ? &job->run->result : &job->run->base;
	job->to = job->undoing ? &job->run->base : &job->run->result;
	vec_each(each, list) {
		struct judged item = *each;
		const char *path = item.change.path;

		if (item.verdict.denied || !job_wants(job, path) || (moved && path_within(path, moved)))
			continue;
		int stays = job->undoing ? is_the_users(job, &item, &moved) : 0;

		TRY(stays);
		if (stays)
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
		TRY(skip_on_host(job->run, *path, true, job->err));
	return 0;
}
