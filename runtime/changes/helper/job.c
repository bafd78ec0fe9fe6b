#include "runtime/changes/helper/job.h"

#include "base/path.h"
#include "base/text.h"
#include "runtime/trust/spans.h"

bool job_wants(const struct job *job, const char *path)
{
	vec_each(wanted, &job->paths)
		if (path_within(path, *wanted))
			return true;
	return !job->paths.len;
}

/* To name a folder around it is not to name it. */
bool job_may(struct job *job, const char *protected, const char *path)
{
	if (!protected || job->trusted || job->confirmed)
		return true;
	vec_each(wanted, &job->run->notes.named)
		if (path_within(*wanted, protected) && path_within(path, *wanted))
			return true;
	job_note(job, &job->waiting, protected);
	return false;
}

void job_note(struct job *job, struct strlist *names, const char *path)
{
	const char *name = summary_name(job->cwd, path);

	if (!names->len || !streq(names->items[names->len - 1], name))
		vec_push(job->arena, names, name);
}

void job_pass(struct job *job, const struct node *node, const char *why)
{
	const char *name = summary_name(job->cwd, node->path);

	if (node->is.flags & NODE_IGNORED)
		why = "no snapshot holds an ignored folder; remove it, or build it again, yourself";
	if (!job->passed.len || !streq(job->passed.items[job->passed.len - 1].key, name))
		vec_push(job->arena, &job->passed, { name, why });
}

int job_read(struct job *job, const struct node *node, struct bytes *content)
{
	int r = packs_read(job->store, job->arena, node, content);

	return r < 0 ? err_set(job->err, -r, "read %s, or its snapshot", node->path) : 0;
}

int job_same(struct job *job, const struct node *a, const struct node *b)
{
	int r = packs_same(job->store, a, b);

	if (r == -EACCES)
		return 0;
	return r < 0 ? err_set(job->err, -r, "compare %s with its snapshot", a->path) : r;
}

int job_expose(struct job *job, const struct strlist *paths)
{
	struct strlist roots = { 0 };
	struct inode inode;

	/* A file is replaced by another. */
	vec_each(path, paths)
		vec_push(job->arena, &roots,
			 inode_look(*path, &inode) == 0 && S_ISDIR(inode.mode)
				 ? *path
				 : path_parent(job->arena, *path));
	return spans_begin(&roots, &(struct strlist){ 0 }, job->err);
}
