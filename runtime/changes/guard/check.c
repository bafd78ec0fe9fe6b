/*
 * One fixed path. If it was absent at the start, whatever appears there is held. If it was present, a mount
 * keeps it until the host renames or removes it, which detaches the mount in every namespace; the mount is
 * then made again.
 */
#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/hostfs/unread.h"

enum {
	SAVE_MS = 50 /* editors and git remove a file, and then write it anew */
};

static int open_path(const char *path)
{
	return open_no_links(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0);
}

static bool is_same_link(int fd, const char *target)
{
	char text[PATH_MAX];
	ssize_t len = target ? readlinkat(fd, "", text, sizeof(text)) : -1;

	return len >= 0 && (size_t)len == strlen(target) && memcmp(text, target, (size_t)len) == 0;
}

static void restore_mount(struct guard *guard, const struct watched_path *path, int inside)
{
	int r = guard->ended   ? 0
		: path->hidden ? cover_hide(guard, inside, path->content)
			       : cover_read_only(guard, inside);

	/* With ENOENT it has been replaced again, and that brings another check. */
	if (r < 0 && r != -ENOENT)
		guard_stop(guard, "cannot protect %s again after it was replaced: %s", path->path,
			   strerror(-r));
}

static void tell_once(struct guard *guard, struct watched *watched)
{
	const struct watched_path *path = &watched->plan;

	if (watched->told || path->content.data || path->socket)
		return;
	watched->told = true;
	guard_tell(guard, "%s was %s from outside during the run; for a moment the command could %s",
		   path->path, path->present ? "replaced" : "created",
		   path->writable ? "change it, so check it" : "read it");
}

static ino_t folder_of(const char *path)
{
	auto_arena struct arena arena = { 0 };
	struct stat about;

	return lstat(path_parent(&arena, path), &about) == 0 ? about.st_ino : 0;
}

/* Whether what now stands at a writable path, in place of the mounted file, may stay. */
static bool may_be_hosts(const struct guard *guard, const struct watched *watched, int on_host)
{
	struct stat about;

	if (fstat(on_host, &about) < 0)
		return false;
	if (permit_covers(guard->data, watched->plan.path, about.st_ctim))
		return true;
	if (!watched->plan.present || guard->plan->nested || S_ISLNK(about.st_mode))
		return false;
	/* A folder that the host has replaced is no longer pinned. */
	if (watched->restored_in && watched->restored_in != folder_of(watched->plan.path))
		return false;
	return !watched->vacated_ms || now_ms() - watched->vacated_ms <= SAVE_MS;
}

static void check_mount(struct guard *guard, struct watched *watched, int on_host)
{
	struct watched_path *path = &watched->plan;
	auto_fd int inside = cover_open(guard, path->inner);

	if (inside >= 0 && cover_in_place(inside))
		return;
	if (inside < 0)
		unread_note(-inside, path->path);
	watched->lapsed = path->rule->lapses;
	if (watched->lapsed)
		return;
	if (path->writable && !may_be_hosts(guard, watched, on_host)) {
		if (path->present || !placeholder_settle(guard, watched, on_host))
			hold_take(guard, path->path, HELD_FILE, NULL,
				  path->present ? "is protected, and was replaced during the run"
						: "is protected, and appeared during the run");
		path->present = false;
		return;
	}
	if (inside >= 0) {
		restore_mount(guard, path, inside);
		tell_once(guard, watched);
	}
	path->present = true;
	watched->restored_in = folder_of(path->path);
	watched->vacated_ms = 0;
}

static void note_absence(struct guard *guard, struct watched *watched)
{
	watched->lapsed = watched->plan.rule->lapses;
	if (!watched->plan.present || watched->lapsed)
		return;
	if (!watched->vacated_ms)
		watched->vacated_ms = now_ms();
	if (guard->ended && guard->plan->nested)
		guard_tell(guard,
			   "%s is protected, yet was moved or removed; with nesting the command can do that",
			   watched->plan.path);
}

/* A second mount can give a new file a writable name too. What is written by that name is held, not covered.
 */
static bool held_by_another_name(struct guard *guard, const char *path, int on_host)
{
	struct stat ours, theirs;

	if (fstat(on_host, &ours) < 0)
		return false;
	vec_each(each, &guard->watched) {
		const struct watched_path *other = &(*each)->plan;

		if (!other->writable || other->present || other->shadow ||
		    !streq(strrchr(other->path, '/'), strrchr(path, '/')))
			continue;
		auto_fd int twin = open_path(other->path);

		if (twin >= 0 && fstat(twin, &theirs) == 0 && same_file(&ours, &theirs)) {
			check_mount(guard, *each, twin);
			return lstat(path, &theirs) < 0 && errno == ENOENT;
		}
	}
	return false;
}

void fixed_check(struct guard *guard, struct watched *watched)
{
	const struct watched_path *path = &watched->plan;
	auto_fd int on_host = open_path(path->path);

	watched->events = 0;
	if (on_host < 0)
		unread_note(-on_host, path->path);
	if (watched->lapsed || (on_host >= 0 && is_same_link(on_host, path->target)))
		return;
	if (on_host == -ENOENT || on_host == -ENOTDIR)
		note_absence(guard, watched);
	else if (on_host == -ELOOP && path->writable)
		hold_detour(guard, path->path);
	else if (path->writable ||
		 (on_host >= 0 && (path->present || !held_by_another_name(guard, path->path, on_host))))
		check_mount(guard, watched, on_host);
}
