/*
 * Where a side's file is not what git's index says only because we held or hid something, `git commit -a`
 * would record a change that nobody made. With the skip-worktree bit git leaves the file alone.
 */
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/changes/index.h"

enum {
	SEEN_MS =
		30, /* a git that read the index just before it was marked will have taken its lock by then */
	LAST_TRIES = 200
};

static bool hides_files(const struct guard *guard, const struct watched *watched)
{
	const struct watched_path *plan = &watched->plan;
	/* Inside, a link to the shadow stands where a checkout has a file of git's settings. */
	bool linked = plan->shadow && plan->rule->git_config && !watched->read_only &&
		      !strstr(plan->path, "/.git/");

	return (plan->hidden || linked) && plan->writable && plan->present && !plan->socket && !guard->ended;
}

/* While the command has changes of its own in a shadow, its git must see them. */
static bool is_wanted(struct guard *guard, const char *path, const struct git_entry *entry)
{
	vec_each(each, &guard->watched) {
		const struct watched *watched = *each;

		if (!path_within(path, watched->plan.path))
			continue;
		if (hides_files(guard, watched))
			return true;
		vec_each(held, &watched->held)
			if (streq(held->path, path) && !same_id(entry->id, held->host) &&
			    (held->taken || guard->ended || same_id(entry->id, held->new)))
				return !known_id(guard, path, entry->id);
	}
	return false;
}

/* The names in REPOSITORY that may need the bit, or have ours. */
static struct strlist names_in(struct guard *guard, struct arena *arena, const struct repository *repository)
{
	struct strlist names = { 0 };

	vec_each(watched, &guard->watched)
		if (((*watched)->held.len || hides_files(guard, *watched)) &&
		    path_within((*watched)->plan.path, repository->checkout))
			vec_push(arena, &names, (*watched)->plan.path + strlen(repository->checkout) + 1);
	strlist_extend(arena, &names, &repository->marked);
	strlist_sort(&names);
	return names;
}

static int mark(struct guard *guard, struct repository *repository)
{
	auto_arena struct arena arena = { 0 };
	struct strlist names = names_in(guard, &arena, repository), ours = { 0 };
	const char *dir = names.len ? repository_git_dir(guard, &arena, repository) : NULL;
	struct git_entries entries = { 0 };
	struct git_index index;
	bool changed = false;

	if (!dir)
		return 0;
	watch_index(guard, dir);
	TRY(index_read(&arena, dir, &names, &index, &entries));
	vec_each(entry, &entries) {
		/* The user may have set one. */
		if (entry->skipped && !strlist_has(&repository->marked, entry->name))
			continue;
		bool wanted = is_wanted(guard, path_join(&arena, repository->checkout, entry->name), entry);

		changed |= wanted != entry->skipped;
		if ((entry->skipped = wanted))
			vec_push(&arena, &ours, entry->name);
	}
	if (!changed)
		return 0;
	TRY(git_mark_index(&arena, &index, &entries));
	repository->marked_ms = now_ms();
	repository->marked = (struct strlist){ 0 };
	vec_each(name, &ours)
		vec_push(&guard->arena, &repository->marked, arena_strdup(&guard->arena, *name));
	return 0;
}

void marks_update(struct guard *guard)
{
	const char *name;

	guard->marks_ms = 0;
	vec_each(watched, &guard->watched)
		if ((*watched)->held.len || hides_files(guard, *watched))
			repository_of(guard, (*watched)->plan.path, &name);
	for (size_t i = 0; i < guard->repositories.len; i++) {
		struct repository *repository = guard->repositories.items[i];
		int r = mark(guard, repository);

		for (int tries = 0; r == -EAGAIN && (guard->ended || !guard->ready) && tries < LAST_TRIES;
		     tries++) {
			usleep(1000);
			r = mark(guard, repository);
		}
		if (r == -EAGAIN && !guard->ended)
			guard->marks_ms = now_ms() + QUIET_MS / 2;
		else if (r < 0 && r != -ENOENT && !repository->told++)
			guard_tell(guard,
				   "cannot tell git in %s to leave held and hidden files alone: %s; check "
				   "'git status' before you commit",
				   repository->checkout, r == -EAGAIN ? "its index is locked" : strerror(-r));
	}
}

bool marks_pending(struct guard *guard, const char *path)
{
	auto_arena struct arena arena = { 0 };
	const char *name;
	struct repository *repository = repository_of(guard, path, &name);
	const char *dir = repository ? repository_git_dir(guard, &arena, repository) : NULL;

	if (!dir)
		return false;
	return access(path_join(&arena, dir, "index.lock"), F_OK) == 0 ||
	       mark(guard, repository) == -EAGAIN || now_ms() < repository->marked_ms + SEEN_MS;
}
