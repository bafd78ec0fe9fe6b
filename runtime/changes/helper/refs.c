/* Refs go three ways by their values, wherever git has put them: it packs them whenever it likes. */
#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/helper/job.h"
#include "runtime/changes/helper/libgit.h"
#include "runtime/changes/snapshot/scan.h"

static int by_key(const void *a, const void *b)
{
	return strcmp(((const struct pair *)a)->key, ((const struct pair *)b)->key);
}

static void sort(struct pairlist *refs)
{
	if (refs->len)
		qsort(refs->items, refs->len, sizeof(*refs->items), by_key);
}

const char *refs_get(const struct pairlist *refs, const char *name)
{
	const struct pair *found =
		refs->len ? bsearch(&(struct pair){ name }, refs->items, refs->len, sizeof(*found), by_key)
			  : NULL;

	return found ? found->value : "";
}

/* What lies outside the roots is the same in every tree. */
static int read_text(struct job *job, const struct tree *tree, const char *path, char **text)
{
	const struct node *node = tree ? tree_find(tree, path) : NULL;
	struct bytes content = { "" };

	if (!tree || !run_root_of(job->run, path))
		TRY(host_find(job, path, &node));
	if (node && S_ISREG(node->is.mode) && !(node->is.flags & NODE_UNREAD) && node->is.size < 256 << 20)
		TRY(job_read(job, node, &content));
	*text = arena_strdup(job->arena, content.data);
	return 0;
}

int refs_read_one(struct job *job, const struct tree *tree, const char *path, const char **value)
{
	char *text;

	TRY(read_text(job, tree, path, &text));
	*value = text_trim(text);
	return 0;
}

int refs_read(struct job *job, const struct tree *tree, const char *dir, struct pairlist *refs)
{
	const char *folder = path_join(job->arena, dir, "refs"), *value;
	struct tree files = tree ? tree_below(tree, folder) : (struct tree){ 0 };
	struct pairlist loose = { 0 };
	char *packed;

	if (!tree)
		TRY(scan_folder(job->arena, folder, folder, &files, job->err));
	vec_each(node, &files) {
		if (!S_ISREG(node->is.mode) || text_ends_with(node->path, ".lock") ||
		    strstr(node->path + strlen(dir), "/."))
			continue;
		TRY(refs_read_one(job, tree, node->path, &value));
		vec_push(job->arena, &loose, { node->path + strlen(dir) + 1, value });
	}
	sort(&loose);
	vec_each(ref, &loose)
		if (*ref->value)
			vec_push(job->arena, refs, *ref);
	TRY(read_text(job, tree, path_join(job->arena, dir, "packed-refs"), &packed));
	for (char *line; (line = strsep(&packed, "\n"));) {
		value = strsep(&line, " ");
		if (line && *value != '#' && !*refs_get(&loose, line))
			vec_push(job->arena, refs, { line, value });
	}
	sort(refs);
	return 0;
}

struct strlist refs_moved(struct arena *arena, const struct pairlist *from, const struct pairlist *to)
{
	struct strlist names = { 0 };

	vec_each(ref, from)
		if (!streq(ref->value, refs_get(to, ref->key)))
			vec_push(arena, &names, ref->key);
	vec_each(ref, to)
		if (!*refs_get(from, ref->key))
			vec_push(arena, &names, ref->key);
	return names;
}

bool refs_value_sound(struct job *job, const char *dir, const char *value)
{
	const char *target = text_after(value, "ref: ");

	if (job->trusted || !*value)
		return true;
	if (target)
		return libgit_is_ref_name(target);
	return job->unverified ? !value[strspn(value, "0123456789abcdef")]
			       : libgit_has_object(path_join(job->arena, dir, "objects"), value);
}

/* A line that starts with "^" belongs to the one before. */
static int remove_packed(struct job *job, const char *dir, const struct pairlist *gone)
{
	const char *path = path_join(job->arena, dir, "packed-refs");
	const struct node *host;
	struct bytes text;
	bool dropping = false;

	TRY(host_find(job, path, &host));
	TRY(job_read(job, host, &text));
	char *kept = arena_alloc(job->arena, text.len + 2), *end = kept,
	     *rest = arena_strdup(job->arena, text.data);

	for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
		if (*line != '^')
			dropping = strchr(line, ' ') && *refs_get(gone, strchr(line, ' ') + 1);
		if (!dropping)
			end = stpcpy(stpcpy(end, line), "\n");
	}
	if ((size_t)(end - kept) >= text.len)
		return 0;
	return run_root_of(job->run, path)
		       ? host_put_bytes(job, path, host, (struct bytes){ kept, (size_t)(end - kept) })
		       : 1;
}

/* git leaves no empty folder in the way of a ref. */
static int write_ref(struct job *job, const char *dir, const char *name, const char *value)
{
	const char *path = path_join(job->arena, dir, name), *text = arena_printf(job->arena, "%s\n", value);
	const struct node *host;

	TRY(host_find(job, path, &host));
	if (!*value)
		return host ? host_remove(job, host) : 0;
	if (node_is_folder(host) && host_remove(job, host) == 0)
		host = NULL;
	return host_put_bytes(job, path, host, (struct bytes){ text, strlen(text) });
}

/* The command's commits get a name beside the host's, so that the user can merge them. */
static int note_conflict(struct job *job, const char *dir, const char *name, const char *value)
{
	const char *aside =
		arena_printf(job->arena, "refs/hedgerow/%s/%s", job->run->record.id, name + strlen("refs/"));

	job_note(job, &job->conflicts, path_join(job->arena, dir, name));
	if (job->undoing || !*value)
		return 0;
	TRY(write_ref(job, dir, aside, value));
	say("the host has moved %s too, so the run's commits are at %s; join them with git merge", name,
	    aside);
	return 0;
}

/* Returns 1 if NAME is to move. */
static int decide(struct job *job, const char *dir, const struct refs *refs, const char *name,
		  const char *spared)
{
	const char *now = refs_get(&refs->host, name), *to = refs_get(&refs->to, name);
	const char *path = path_join(job->arena, dir, name);

	if (!libgit_is_ref_name(name))
		return 0;
	host_tidy(job, path);
	if (streq(now, to) || (text_after(name, "refs/replace/") &&
			       !job_may(job, path_join(job->arena, dir, "refs/replace"), path)))
		return 0;
	if (!refs_value_sound(job, dir, to))
		return note_conflict(job, dir, name, "");
	if (!streq(now, refs_get(&refs->from, name)) || (spared && streq(name, spared)))
		return note_conflict(job, dir, name, to);
	return 1;
}

static int write_each(struct job *job, const char *dir, const struct pairlist *refs, bool remove)
{
	vec_each(ref, refs) {
		int r = write_ref(job, dir, ref->key, remove ? "" : ref->value);

		TRY(r > 0 ? note_conflict(job, dir, ref->key, "") : r);
	}
	return 0;
}

int refs_transfer(struct job *job, const char *dir, const char *spared)
{
	struct refs refs = { 0 };
	struct pairlist gone = { 0 }, moved = { 0 };

	TRY(refs_read(job, job->from, dir, &refs.from));
	TRY(refs_read(job, job->to, dir, &refs.to));
	TRY(refs_read(job, NULL, dir, &refs.host));
	struct strlist names = refs_moved(job->arena, &refs.from, &refs.to);

	host_tidy(job, path_join(job->arena, dir, "packed-refs"));
	vec_each(name, &names) {
		const char *to = refs_get(&refs.to, *name);
		int r = decide(job, dir, &refs, *name, spared);

		TRY(r);
		if (r)
			vec_push(job->arena, *to ? &moved : &gone, { *name, *to ? to : "gone" });
	}
	sort(&gone);
	int r = gone.len ? remove_packed(job, dir, &gone) : 0;

	TRY(r ? r < 0 ? r : note_conflict(job, dir, gone.items->key, "") : write_each(job, dir, &gone, true));
	if (job->trusted && moved.len) {
		job->locking = false;
		TRY(objects_restore(job, dir));
		job->locking = true;
	}
	return write_each(job, dir, &moved, false);
}
