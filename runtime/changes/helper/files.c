/* The three-way comparison, for files, links and folders. */
#include <string.h>

#include "runtime/changes/helper/job.h"
#include "runtime/changes/helper/libgit.h"

static bool is_file(const struct node *node)
{
	return node && S_ISREG(node->is.mode) && !(node->is.flags & NODE_UNREAD);
}

/* No rename puts a file in a folder's place, or a folder in a file's. */
static bool needs_removal(const struct change *change)
{
	return change->from && (!change->to || node_is_folder(change->from) != node_is_folder(change->to));
}

static bool lacks_content(const struct change *change)
{
	const struct node *to = change->to;

	return to && to->is.flags & NODE_SHUT && (!node_is_folder(to) || !change->from);
}

static int note_if(struct job *job, int r, struct strlist *names, const char *path)
{
	if (r > 0)
		job_note(job, names, path);
	return r < 0 ? r : 0;
}

static int remove_one(struct job *job, const struct change *change)
{
	const struct node *host;

	TRY(host_find(job, change->path, &host));
	if (!host)
		return 0;
	if (node_is_folder(host) && node_is_folder(change->from))
		return host_remove(job, host);
	int same = job_same(job, change->from, host);

	TRY(same);
	return note_if(job, same ? host_remove(job, host) : !change->to, &job->conflicts, change->path);
}

/* The mode and the bytes each go three ways. Returns 1 for a conflict. */
static int merge(struct job *job, const struct change *change, const struct node *host)
{
	const struct node *from = change->from;
	struct node wanted = *change->to;
	struct bytes base, ours, theirs;

	if (job->undoing || !is_file(from) || !is_file(&wanted) || !is_file(host))
		return 1;
	if (from->is.mode == wanted.is.mode)
		wanted.is.mode = host->is.mode;
	else if (host->is.mode != from->is.mode && host->is.mode != wanted.is.mode)
		return 1;
	if (packs_same_bytes(job->store, from, host) > 0)
		return host_put(job, change->path, host, &wanted);
	if (packs_read(job->store, job->arena, from, &base) < 0 ||
	    packs_read(job->store, job->arena, host, &ours) < 0 ||
	    packs_read(job->store, job->arena, &wanted, &theirs) < 0)
		return 1;
	struct bytes merged = libgit_merge_text(job->arena, base, ours, theirs);

	if (!merged.data)
		return 1;
	if (wanted.is.mode == host->is.mode && merged.len == ours.len &&
	    !memcmp(merged.data, ours.data, ours.len))
		return 0;
	job_note(job, &job->merged, change->path);
	wanted.is.uid = host->is.uid;
	wanted.is.gid = host->is.gid;
	return host_put_like(job, host, &wanted, merged);
}

static int put_one(struct job *job, struct change change)
{
	struct node wanted = *change.to;
	const struct node *host;

	if (!job->trusted && !node_is_folder(&wanted))
		wanted.is.mode &= ~(uint32_t)(S_ISUID | S_ISGID);
	change.to = &wanted;
	TRY(host_find(job, change.path, &host));
	int done = job_same(job, &wanted, host);
	int untouched = done ?: !host && needs_removal(&change) ? 1 : job_same(job, change.from, host);

	if (done || untouched < 0)
		return untouched < 0 ? untouched : 0;
	/* Two folders of one name hold each other's files. */
	if (!untouched && node_is_folder(host) && node_is_folder(&wanted))
		return 0;
	if (host && node_is_folder(host) != node_is_folder(&wanted))
		return 1;
	return untouched ? host_put(job, change.path, host, &wanted) : merge(job, &change, host);
}

int files_transfer(struct job *job, const struct changes *changes)
{
	for (size_t i = changes->len; i--;)
		if (needs_removal(&changes->items[i]) && !lacks_content(&changes->items[i]))
			TRY(remove_one(job, &changes->items[i]));
	vec_each(change, changes) {
		if (lacks_content(change))
			job_pass(job, change->to, "its content was unreadable or too large for the snapshot");
		else if (change->to)
			TRY(note_if(job, put_one(job, *change), &job->conflicts, change->path));
	}
	return 0;
}

int files_remove_emptied(struct job *job, const struct changes *changes)
{
	for (size_t i = changes->len; i--;) {
		const struct change *change = &changes->items[i];

		if (!node_is_folder(change->from) || change->to)
			continue;
		int r = remove_one(job, change);

		if (r > 0 && !judge_in_git(job->run, change->path))
			job_pass(job, change->from,
				 "it still holds files that are ignored, or were added or applied since; "
				 "remove it yourself if you need none of them");
		TRY(r);
	}
	return 0;
}
