/*
 * One guarded path. If it was absent at the start, whatever appears there is quarantined. If it was present,
 * a mount holds it until the host renames or removes it, which detaches the mount in every namespace; the
 * mount is then made again.
 */
#include <limits.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/changes/guard/cover.h"
#include "runtime/changes/guard/settings.h"
#include "runtime/changes/guard/watch.h"
#include "runtime/hostfs/git_files.h"

enum {
	SAVE_MS = 50 /* editors and git remove a file, and then write it anew */
};

static int open_path(const char *path)
{
	return open_no_links(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0);
}

static int open_inside(const struct guard *guard, const struct watched_path *path)
{
	return inroot_open(guard->inner_root, path->inner, O_PATH | O_NOFOLLOW, 0);
}

static bool is_absent(int opened)
{
	return opened == -ENOENT || opened == -ENOTDIR;
}

/* The path was link-free at the start, so a link on the way to it is new. */
static void quarantine_detour(struct guard *guard, const char *path)
{
	auto_arena struct arena arena = { 0 };

	for (const char *folder = path_parent(&arena, path); !streq(folder, "/");
	     folder = path_parent(&arena, folder)) {
		auto_fd int fd = open_path(folder);
		struct stat about;

		if (fd < 0 || fstat(fd, &about) < 0)
			continue;
		if (S_ISLNK(about.st_mode) &&
		    view_lookup(&guard->plan->files->view, path_parent(&arena, folder))->access ==
			    ACCESS_WRITE)
			quarantine(guard, folder, "is a new link on the way to a protected path");
		return;
	}
}

static bool is_same_link(int fd, const char *target)
{
	char text[PATH_MAX];
	ssize_t len = target ? readlinkat(fd, "", text, sizeof(text)) : -1;

	return len >= 0 && (size_t)len == strlen(target) && memcmp(text, target, (size_t)len) == 0;
}

static void trust(struct watched *watched, struct bytes text)
{
	char *copy = malloc(text.len + 1);

	if (!copy)
		return;
	free((char *)watched->trusted.data);
	watched->trusted = (struct bytes){ memcpy(copy, text.data, text.len + 1), text.len };
}

/* The kernel grants a read lease only on a file that nobody has open for writing. */
static bool is_left_alone(const char *path)
{
	auto_fd int fd = open_no_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0);
	struct stat about;

	return fd >= 0 && fstat(fd, &about) == 0 && about.st_nlink == 1 &&
	       fcntl(fd, F_SETLEASE, F_RDLCK) == 0;
}

/* The first change must be the host's, as the mount stood until then. If it is the only one, all is the
 * host's. */
static void trust_if_uncontested(struct guard *guard, size_t index, unsigned events)
{
	auto_arena struct arena arena = { 0 };
	const char *path = guard->plan->paths.items[index].path;
	struct watched *watched = &guard->watched[index];
	struct bytes text;

	if (guard->plan->nested || git_read_file(&arena, path, &text) < 0 || !is_left_alone(path))
		return;
	changes_collect(guard->changes);
	if (events == 1 && !watched->events)
		trust(watched, text);
}

static void check_settings(struct guard *guard, const struct watched_path *path, struct watched *watched)
{
	if (!settings_risky(guard, path->path, watched->trusted))
		return;
	/* The command may hold the file open, so it is put right only once the command has ended. */
	if (!guard->ended) {
		guard_tell(guard, "stopping the command: %s changed while its protection was down",
			   path->path);
		guard->stopping = true;
		return;
	}
	auto_fd int inside = open_inside(guard, path);

	if (inside >= 0)
		cover_remove(inside);
	settings_replace(guard, path->path, watched->trusted);
}

static void restore_mount(struct guard *guard, const struct watched_path *path, int inside)
{
	int r = guard->ended   ? 0
		: path->hidden ? cover_hide(guard->inner_root, inside, path->content)
			       : cover_read_only(inside);

	/* With ENOENT it has been replaced again, and that brings another check. */
	if (r == 0 || r == -ENOENT)
		return;
	guard_tell(guard, "stopping the command: cannot protect %s again after it was replaced: %s",
		   path->path, strerror(-r));
	guard->stopping = true;
}

static void tell_once(struct guard *guard, const struct watched_path *path, struct watched *watched)
{
	if (watched->told || path->content.data || path->socket)
		return;
	watched->told = true;
	guard_tell(guard, "%s was %s from outside during the run; for a moment the command could %s",
		   path->path, watched->present ? "replaced" : "created",
		   path->writable ? "change it, so check it" : "read it");
}

static ino_t folder_of(const char *path)
{
	auto_arena struct arena arena = { 0 };
	struct stat about;

	return lstat(path_parent(&arena, path), &about) == 0 ? about.st_ino : 0;
}

/* Whether what now stands at a writable path, in place of the mounted file, may stay. */
static bool may_be_hosts(const struct guard *guard, const struct watched_path *path,
			 const struct watched *watched, int on_host)
{
	struct stat about;

	if (path->rule->git_config && watched->trusted.data)
		return true;
	if (guard->plan->nested || fstat(on_host, &about) < 0 || S_ISLNK(about.st_mode))
		return false;
	/* A folder that the host has replaced is no longer pinned. */
	if (watched->restored_in && watched->restored_in != folder_of(path->path))
		return false;
	return !watched->vacated_ms || now_ms() - watched->vacated_ms <= SAVE_MS;
}

static void check_present(struct guard *guard, size_t index, int on_host, unsigned events)
{
	const struct watched_path *path = &guard->plan->paths.items[index];
	struct watched *watched = &guard->watched[index];
	auto_fd int inside = open_inside(guard, path);
	bool settings = path->writable && path->rule->git_config && watched->trusted.data;

	if (inside < 0 || !cover_in_place(inside)) {
		watched->lapsed = path->rule->lapses;
		if (watched->lapsed)
			return;
		if (path->writable && !may_be_hosts(guard, path, watched, on_host)) {
			watched->present = false;
			quarantine(guard, path->path, "is protected, and was replaced during the run");
			return;
		}
		if (inside >= 0)
			restore_mount(guard, path, inside);
		if (settings && !watched->vacated_ms)
			trust_if_uncontested(guard, index, events);
		else if (!settings && inside >= 0)
			tell_once(guard, path, watched);
		watched->restored_in = folder_of(path->path);
		watched->vacated_ms = 0;
	}
	if (settings && watched->restored_in)
		check_settings(guard, path, watched);
}

static void note_absence(struct guard *guard, const struct watched_path *path, struct watched *watched)
{
	watched->lapsed = path->rule->lapses;
	if (!watched->present || watched->lapsed)
		return;
	if (!watched->vacated_ms)
		watched->vacated_ms = now_ms();
	if (guard->ended && guard->plan->nested)
		guard_tell(guard,
			   "%s is protected, yet was moved or removed; with nesting the command can do that",
			   path->path);
}

static void check_appeared(struct guard *guard, size_t index, int on_host)
{
	if (!placeholder_settle(guard, index, on_host))
		quarantine(guard, guard->plan->paths.items[index].path,
			   "is protected, and appeared during the run");
}

/* A second mount can give a new file a writable name too. Once covered under any name, it cannot be moved. */
static bool moved_by_another_name(struct guard *guard, const char *path, int on_host)
{
	struct stat ours, theirs;

	if (fstat(on_host, &ours) < 0)
		return false;
	for (size_t i = 0; i < guard->plan->paths.len; i++) {
		const struct watched_path *other = &guard->plan->paths.items[i];

		if (!other->writable || guard->watched[i].present ||
		    !streq(strrchr(other->path, '/'), strrchr(path, '/')))
			continue;
		auto_fd int twin = open_path(other->path);

		if (twin >= 0 && fstat(twin, &theirs) == 0 && same_file(&ours, &theirs)) {
			check_appeared(guard, i, twin);
			return lstat(path, &theirs) < 0 && errno == ENOENT;
		}
	}
	return false;
}

void guard_check(struct guard *guard, size_t index)
{
	const struct watched_path *path = &guard->plan->paths.items[index];
	struct watched *watched = &guard->watched[index];
	auto_fd int on_host = open_path(path->path);
	unsigned events = watched->events;

	watched->events = 0;
	if (watched->lapsed || (on_host >= 0 && is_same_link(on_host, path->target)))
		return;
	if (is_absent(on_host)) {
		note_absence(guard, path, watched);
	} else if (!path->writable) {
		if (on_host >= 0 && (watched->present || !moved_by_another_name(guard, path->path, on_host)))
			check_present(guard, index, on_host, events);
	} else if (on_host == -ELOOP) {
		quarantine_detour(guard, path->path);
	} else if (on_host >= 0 && watched->present) {
		check_present(guard, index, on_host, events);
	} else {
		check_appeared(guard, index, on_host);
	}
}

void guard_check_first(struct guard *guard, size_t index)
{
	auto_arena struct arena arena = { 0 };
	const struct watched_path *path = &guard->plan->paths.items[index];
	struct watched *watched = &guard->watched[index];
	struct bytes text;

	watched->present = path->present;
	if (!path->present || !path->writable)
		return;
	if (path->rule->git_config && git_read_file(&arena, path->path, &text) == 0)
		trust(watched, text);
	guard_check(guard, index);
}
