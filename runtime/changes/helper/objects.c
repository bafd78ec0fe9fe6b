/* git's objects. None is ever removed: a later commit, or another repository, may need it. */
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/helper/job.h"
#include "runtime/changes/helper/libgit.h"

static int add(struct job *job, const char *path, const struct node *node)
{
	const struct node *host;

	TRY(host_find(job, path, &host));
	return host ? 0 : host_put(job, path, NULL, node);
}

static int to_scratch(struct job *job, const struct node *node, const char *name)
{
	const char *path = path_join(job->arena, job->scratch, name);

	TRY(dir_create(AT_FDCWD, path_parent(job->arena, path), 0700, job->err));
	TRY(tree_remove(AT_FDCWD, path, job->err));
	int r = packs_make(job->store, node, AT_FDCWD, path);

	return r < 0 ? err_set(job->err, -r, "write %s", path) : 0;
}

static int import_loose(struct job *job, const struct node *node, const char *name)
{
	TRY(to_scratch(job, node, name));
	if (!libgit_verify_loose(job->scratch, arena_replace(job->arena, name, "/", "")))
		return 1;
	return add(job, node->path, node);
}

/* The command's index could give any content any name, so we make our own. */
static int import_pack(struct job *job, const struct node *node)
{
	static const char *const endings[] = { ".pack", ".idx" };
	struct arena *arena = job->arena;

	TRY(to_scratch(job, node, "incoming"));
	auto_fd int fd = open(path_join(arena, job->scratch, "incoming"), O_RDONLY | O_CLOEXEC);
	const char *name = libgit_index_pack(arena, job->scratch, fd);

	if (!name)
		return 1;
	array_each(ending, endings) {
		const struct node *made;

		TRY(host_find(job, arena_printf(arena, "%s/%s%s", job->scratch, name, *ending), &made));
		int r = made ? add(job,
				   arena_printf(arena, "%s/%s%s", path_parent(arena, node->path), name,
						*ending),
				   made)
			     : 1;

		if (r)
			return r;
	}
	return 0;
}

/* Whatever else a command writes there only speeds git up, and could mislead it. */
static int import(struct job *job, const struct node *node, const char *name)
{
	if (fnmatch("[0-9a-f][0-9a-f]/[0-9a-f]*[0-9a-f]", name, FNM_PATHNAME) == 0 && !strpbrk(name, "_."))
		return import_loose(job, node, name);
	return fnmatch("pack/*.pack", name, FNM_PATHNAME) == 0 ? import_pack(job, node) : 0;
}

int objects_transfer(struct job *job, const char *dir, const struct changes *changes)
{
	struct changes damaged = { 0 };
	int doubtful = 0;

	vec_each(change, changes) {
		const struct node *node = change->to;

		if (!node || !S_ISREG(node->is.mode))
			continue;
		int r = node->is.flags & NODE_UNREAD ? 1
			: job->trusted		     ? add(job, node->path, node)
				       : import(job, node, node->path + strlen(dir) + strlen("/objects/"));

		TRY(r);
		doubtful |= r;
		if (r)
			job_pass(job, node, "the snapshot lacks its content");
		if (job->undoing && change->from)
			vec_push(job->arena, &damaged, *change);
	}
	return files_transfer(job, &damaged) ?: doubtful;
}

/* The lists of packs and commits in info/ would be out of date. */
int objects_restore(struct job *job, const char *dir)
{
	const char *objects = path_join(job->arena, dir, "objects");
	struct tree below = tree_below(job->to, objects);

	vec_each(node, &below) {
		const char *name = node->path + strlen(objects);

		if (S_ISREG(node->is.mode) && !(node->is.flags & NODE_UNREAD) &&
		    !text_after(name, "/info/") && !strstr(name, "multi-pack-index"))
			TRY(add(job, node->path, node));
	}
	return 0;
}
