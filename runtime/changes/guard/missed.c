/*
 * git may have written a file, and the command then another, before we looked. Had we been quicker, the host
 * would have git's version; with the one before, `git commit -a` would record a change that nobody made.
 */
#include "base/path.h"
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
	    same_id(entry->id, version_id(guard, path, base)) || !known_id(guard, path, entry->id))
		return NULL;
	struct version *version = arena_new(&pass->host.arena, struct version);
	mode_t mode = S_ISREG(entry->mode) && S_ISREG(base->mode) ? entry->mode & (base->mode | S_IXUSR)
								  : entry->mode;

	*version =
		(struct version){ "", mode, history_blob(&pass->host.arena, &repository->history, entry->id),
				  entry->changed };
	return version->content.data && known_version(guard, path, version, false) ? version : NULL;
}
