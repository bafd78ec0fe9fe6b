/*
 * git may have written a file, and the command then another, before we looked. Had we been quicker, the host
 * would have git's version; with the one before, `git commit -a` would record a change that nobody made.
 */
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/changes/index.h"

static bool read_entries(struct pass *pass, const struct repository *repository)
{
	struct arena *arena = &pass->host.arena;
	const char *dir = pass->indexed ? NULL : repository_git_dir(pass->guard, arena, repository);
	const char *name = pass->watched->plan.path + strlen(repository->checkout) + 1;
	struct git_index index;

	if (dir && index_read(arena, dir, &(struct strlist){ &name, 1 }, &index, &pass->entries) == 0) {
		pass->indexed = repository;
		pass->index_written = is_in_run(pass->guard, index.about.st_ctim);
	}
	return pass->indexed == repository;
}

/* git removes a file before it writes another, so no entry and no removal means that it never had this one.
 */
static const struct version *missed_removal(struct pass *pass, const char *path, const struct version *base)
{
	watch_collect(pass->guard);
	return pass->index_written && base->unlinked && known_version(pass->guard, path, base, true)
		       ? versions_find(&(struct versions){ 0 }, "")
		       : NULL;
}

/* The text that starts with HEAD's id, or NULL. */
static const char *find_head(struct arena *arena, const char *dir, const char *common)
{
	struct bytes text;

	if (!dir || git_read_file(arena, path_join(arena, dir, "HEAD"), &text) < 0)
		return NULL;
	const char *ref = text_after(text_trim(arena_strdup(arena, text.data)), "ref: ");

	if (!ref || git_read_file(arena, path_join(arena, common, ref), &text) == 0)
		return text.data;
	if (git_read_file(arena, path_join(arena, common, "packed-refs"), &text) < 0)
		return NULL;
	const char *end = strstr(text.data, arena_printf(arena, " %s\n", ref));

	return end && end - text.data >= GIT_SHA1_LEN + GIT_SHA1_LEN ? end - GIT_SHA1_LEN - GIT_SHA1_LEN
								     : NULL;
}

static bool read_head(struct pass *pass, const struct repository *repository)
{
	struct arena *arena = &pass->host.arena;
	const char *name = pass->watched->plan.path + strlen(repository->checkout) + 1;
	struct history history = { repository->history.program, repository->history.objects, { &name, 1 } };
	const char *head = find_head(arena, repository_git_dir(pass->guard, arena, repository),
				     path_parent(arena, history.objects));
	struct known_file file;

	if (!head)
		return false;
	head = arena_copy(arena, head, strcspn(head, " \n"));
	history_begin(&history, "tip", &(struct strlist){ &head, 1 }, &(struct err){ 0 });
	while (history_next(arena, &history, &file) && file.mode)
		vec_push(arena, &pass->head, file);
	bool whole = history.stream;

	history_end(&history);
	return whole;
}

static const struct version *fetch(struct pass *pass, const char *path, const struct version *base,
				   struct git_entry entry)
{
	struct arena *arena = &pass->host.arena;

	if (same_id(entry.id, version_id(pass->guard, path, base)) || !known_id(pass->guard, path, entry.id))
		return NULL;
	struct version *version = arena_new(arena, struct version);
	mode_t mode =
		S_ISREG(entry.mode) && S_ISREG(base->mode) ? entry.mode & (base->mode | S_IXUSR) : entry.mode;

	*version = (struct version){ "", mode, history_blob(arena, &pass->indexed->history, entry.id),
				     entry.changed };
	return version->content.data && known_version(pass->guard, path, version, false) ? version : NULL;
}

/* The command has staged its own version, so only HEAD can tell of git's. That must replace nothing unsaved.
 */
static const struct version *missed_in_head(struct pass *pass, const char *path, const struct version *base,
					    const struct git_entry *staged)
{
	if (base->mode && !missed_removal(pass, path, base))
		return NULL;
	pass->head_read = pass->head_read ?: read_head(pass, pass->indexed) ? 1 : -1;
	vec_each(file, &pass->head)
		if (streq(file->name, staged->name))
			return fetch(pass, path, base,
				     (struct git_entry){ .mode = file->mode,
							 .changed = staged->changed,
							 .id = file->id });
	return pass->head_read > 0 ? missed_removal(pass, path, base) : NULL;
}

const struct version *missed_version(struct pass *pass, const char *path, const struct version *base)
{
	struct guard *guard = pass->guard;
	const char *name;
	const struct repository *repository = repository_of(guard, path, &name);

	if (!repository || !repository->history.objects ||
	    path_within(repository->checkout, pass->watched->plan.path) || !read_entries(pass, repository))
		return NULL;
	const struct git_entry *entry = index_entry(&pass->entries, name);

	if (!entry)
		return missed_removal(pass, path, base);
	if (!is_in_run(guard, entry->changed) || time_order(entry->changed, base->changed) < 0 ||
	    same_id(entry->id, version_id(guard, path, base)))
		return NULL;
	return known_id(guard, path, entry->id) ? fetch(pass, path, base, *entry)
						: missed_in_head(pass, path, base, entry);
}
