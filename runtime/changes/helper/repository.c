/* A git folder: objects first, then refs, and then what belongs to the checkout. */
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/helper/job.h"
#include "runtime/changes/helper/libgit.h"
#include "runtime/changes/snapshot/scan.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/unread.h"

struct repository {
	struct job *job;
	const char *dir, *common;
	struct changes parts[ROLE_OTHER + 1]; /* by role; ROLE_FILE has the folders */
	const char *spared;		      /* the host's branch, if it is not the one that the run left */
	bool diverged; /* both have moved the checkout, so it stays as the host has it */
};

/* git rewrites its index when it only looks. */
static int remove_whole(struct job *job, const char *dir, const struct judged *items, size_t count)
{
	struct tree host = { 0 };
	struct changes changes = { 0 };

	TRY(scan_folder(job->arena, dir, dir, &host, job->err));
	vec_each(node, &host) {
		if (node_is_folder(node) || text_ends_with(node->path, "/index") ||
		    job_same(job, tree_find(job->from, node->path), node) > 0 ||
		    job_same(job, tree_find(job->to, node->path), node) > 0)
			continue;
		job_note(job, &job->conflicts, dir);
		return 1;
	}
	for (size_t i = 0; i < count; i++) {
		struct change change = items[i].change;

		if (items[i].verdict.role == ROLE_INDEX && tree_find(&host, change.path))
			change.from = tree_find(&host, change.path);
		vec_push(job->arena, &changes, change);
	}
	return files_transfer(job, &changes);
}

static const char *branch_of(const char *head)
{
	return text_after(head, "ref: ") ?: "";
}

static bool is_either(const char *text, const char *a, const char *b)
{
	return streq(text, a) || streq(text, b);
}

static int look_at_checkout(struct repository *self)
{
	struct job *job = self->job;
	const char *path = path_join(job->arena, self->dir, "HEAD"), *heads[2], *now;
	struct refs refs = { 0 };

	TRY(refs_read_one(job, job->from, path, &heads[0]));
	TRY(refs_read_one(job, job->to, path, &heads[1]));
	TRY(refs_read_one(job, NULL, path, &now));
	TRY(refs_read(job, job->from, self->common, &refs.from));
	TRY(refs_read(job, job->to, self->common, &refs.to));
	TRY(refs_read(job, NULL, self->common, &refs.host));
	TRY(job->trusted ? 0 : gains_distrust(job, self->common, &refs, heads));
	bool by_run = !streq(heads[0], heads[1]), by_host = !is_either(now, heads[0], heads[1]);

	self->spared = by_host ? branch_of(now) : NULL;
	array_each(head, heads) {
		const char *name = branch_of(*head), *from = refs_get(&refs.from, name),
			   *to = refs_get(&refs.to, name);

		by_run |= !streq(from, to);
		by_host |= !is_either(refs_get(&refs.host, name), from, to);
		by_host |= !streq(from, to) && !refs_value_sound(job, self->common, to);
	}
	self->diverged = by_run && (by_host || !refs_value_sound(job, self->common, heads[1]));
	if (self->diverged && !streq(heads[0], heads[1]))
		self->spared = branch_of(now);
	if (self->diverged)
		job_note(job, &job->conflicts, path);
	return 0;
}

/* The entries go three ways. An index that libgit2 cannot read gets here only with the user's leave. */
static int transfer_index(struct job *job, const struct change *change)
{
	const struct node *host;
	struct bytes sides[3];
	size_t collisions = 0;

	host_tidy(job, change->path);
	TRY(host_find(job, change->path, &host));
	struct changes whole = { (struct change *)change, 1 };
	bool untouched = job_same(job, change->from, host) > 0;

	if ((untouched && job->trusted) || job_same(job, change->to, host) > 0)
		return files_transfer(job, &whole);
	TRY(job_read(job, change->from, &sides[0]));
	TRY(job_read(job, host, &sides[1]));
	TRY(job_read(job, change->to, &sides[2]));
	struct bytes merged = libgit_merge_index(job->arena, job->scratch, sides, &collisions);

	if (!merged.data && untouched)
		return files_transfer(job, &whole);
	size_t written = job->written;
	int r = merged.data ? host_put_bytes(job, change->path, host, merged) : 1;

	job->written = written;
	if (r > 0 || collisions)
		job_note(job, &job->conflicts, change->path);
	return r < 0 ? r : 0;
}

/* Where both have written a log or a last message, the host's is as good. */
static int transfer_state(struct repository *self)
{
	struct job *job = self->job;
	struct changes changes = { 0 };
	size_t conflicts = job->conflicts.len, merged = job->merged.len;
	bool matters = false, undoing = job->undoing;

	vec_each(change, &self->parts[ROLE_STATE]) {
		const char *name = change->path + strlen(self->dir) + 1;

		matters |=
			text_after(name, "reftable/") || streq(name, "shallow") || text_after(name, "info/");
		host_tidy(job, change->path);
		if (!self->diverged || (strchr(name, '/') && !streq(name, "logs/HEAD")) ||
		    streq(name, "shallow"))
			vec_push(job->arena, &changes, *change);
	}
	job->undoing = true;
	int r = files_transfer(job, &changes);

	job->undoing = undoing;
	job->merged.len = merged;
	job->conflicts.len = matters ? job->conflicts.len : conflicts;
	return r;
}

static int transfer_locked(struct repository *self)
{
	struct job *job = self->job;

	if (self->parts[ROLE_REF].len)
		TRY(refs_transfer(job, self->dir, self->spared));
	vec_each(change, &self->parts[ROLE_SETTINGS])
		TRY(settings_transfer(job, change));
	vec_each(change, &self->parts[ROLE_INDEX])
		if (!self->diverged)
			TRY(transfer_index(job, change));
	return transfer_state(self);
}

static void sort_out(struct repository *self, const struct judged *item)
{
	const struct change *change = &item->change;
	enum role role = item->verdict.role;

	if (node_is_folder(change->to) && !change->from)
		role = ROLE_FILE;
	else if (node_is_folder(change->from) && (!change->to || node_is_folder(change->to)))
		role = role == ROLE_OBJECT || role == ROLE_REF ? role : ROLE_OTHER;
	vec_push(self->job->arena, &self->parts[role], *change);
}

/* libgit2 cannot check the objects of a repository that hashes with SHA-256. */
static int transfer_objects(struct repository *self)
{
	struct job *job = self->job;
	bool trusted = job->trusted;

	job->trusted |= job->unverified;
	int r = objects_transfer(job, self->dir, &self->parts[ROLE_OBJECT]);

	job->trusted = trusted;
	return r;
}

/* libgit2 refuses an index that names a path outside the checkout, and one that is split or sparse. */
static bool can_check(struct job *job, const struct judged *items, size_t count)
{
	struct bytes from, to;
	size_t collisions = 0;

	if (job->trusted || job->unverified)
		return job->trusted;
	for (size_t i = 0; i < count; i++)
		if (items[i].verdict.role == ROLE_INDEX && streq(items[i].verdict.name, "index"))
			return packs_read(job->store, job->arena, items[i].change.from, &from) == 0 &&
			       packs_read(job->store, job->arena, items[i].change.to, &to) == 0 &&
			       libgit_merge_index(job->arena, job->scratch,
						  (struct bytes[]){ from, from, to }, &collisions)
				       .data;
	return true;
}

/* A ref that a tree lacks would pass for one that is to be removed. */
static bool lacks_refs(const struct repository *self)
{
	struct arena *arena = self->job->arena;
	const char *paths[] = { path_join(arena, self->dir, "HEAD"), path_join(arena, self->common, "refs"),
				path_join(arena, self->common, "packed-refs") };

	array_each(path, paths) {
		struct tree sides[] = { tree_below(self->job->from, *path),
					tree_below(self->job->to, *path) };

		array_each(side, sides)
			vec_each(node, side)
				if (node->is.flags & NODE_UNREAD && !text_ends_with(node->path, ".lock"))
					return true;
	}
	return false;
}

static int transfer_parts(struct repository *self)
{
	struct job *job = self->job;

	TRY(files_transfer(job, &self->parts[ROLE_FILE]));
	int r = transfer_objects(self);

	TRY(r);
	bool damaged = r && !job->trusted;

	if (damaged || lacks_refs(self)) {
		say(damaged ? "some objects in %s are not what their names say, so its refs and index stay"
			    : "some refs in %s could not be read for the snapshot, so its refs and index "
			      "stay",
		    self->dir);
		job_note(job, &job->conflicts, self->dir);
		return 0;
	}
	TRY(look_at_checkout(self));
	job->locking = true;
	r = transfer_locked(self);
	job->locking = false;
	return r < 0 ? r : files_transfer(job, &self->parts[ROLE_OTHER]);
}

int repository_transfer(struct job *job, const struct judged *items, size_t count)
{
	struct repository self = { job, items->verdict.repository };
	const char *pointer = git_read_pointer(job->arena, path_join(job->arena, self.dir, "commondir"), "");
	bool whole = items->verdict.protected && streq(items->verdict.protected, self.dir);

	self.common = path_absolute(job->arena, "/", pointer ?: self.dir);
	job->unverified = git_hash_len(job->arena, self.dir) != GIT_SHA1_LEN;
	TRY(unread_check(job->err));
	if ((whole || !can_check(job, items, count)) && !job_may(job, self.dir, self.dir))
		return 1;
	if (whole && !tree_find(job->to, path_join(job->arena, self.dir, "HEAD")))
		return remove_whole(job, self.dir, items, count);
	for (size_t i = 0; i < count; i++)
		if (job_may(job, items[i].verdict.protected, items[i].change.path))
			sort_out(&self, &items[i]);
	bool confirmed = job->confirmed;

	job->confirmed |= whole;
	int r = transfer_parts(&self);

	job->confirmed = confirmed;
	return r;
}
