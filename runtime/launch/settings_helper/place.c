/*
 * Commands may be changing the project's home as we write. Each copy is made in the project's folder, which
 * they cannot reach, and renamed into a folder that was opened without following a link.
 */
#include <limits.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/text.h"
#include "runtime/launch/settings_helper/helper.h"

enum {
	ASIDE_MAX = 99
};

/* A command that forges a match loses only its own edit. Where the host's must apply, bytes are compared. */
static const char *digest(struct arena *arena, const struct copy *copy)
{
	return arena_printf(arena, "%s%s", settings_digest(arena, copy->text),
			    copy->link	       ? "l"
			    : copy->executable ? "x"
					       : "");
}

/* VALUE may be NULL for any. */
static bool lists(const struct settings_record *record, enum note_kind kind, const char *path,
		  const char *value)
{
	vec_each(note, record)
		if (note->kind == kind && streq(note->subject, path) && (!value || streq(note->value, value)))
			return true;
	return false;
}

struct occupant place_examine(struct arena *arena, const char *path, struct arena *keeper)
{
	auto_arena struct arena scratch = { 0 };
	auto_fd int place = open_no_links(SETTINGS_FD_HOME, path, O_PATH | O_NOFOLLOW, 0);
	struct occupant occupant = { place == -ENOENT, .digest = "" };
	struct stat about;
	struct bytes text;
	char target[PATH_MAX];

	if (place < 0 || fstat(place, &about) < 0)
		return occupant;
	ssize_t len = S_ISLNK(about.st_mode) ? readlinkat(place, "", target, sizeof(target)) : -1;

	if (len > 0)
		occupant.digest =
			digest(arena, &(struct copy){ .text = { target, (size_t)len }, .link = true });
	if (!S_ISREG(about.st_mode))
		return occupant;
	/* A lease would block a plain open. */
	auto_fd int fd = open(fd_path(place).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0 && file_read_fd(keeper ?: &scratch, fd, path, CARRIED_SCALE * (size_t)SETTINGS_FILE_MAX,
				    &text, &(struct err){ 0 }) == 0) {
		occupant.digest =
			digest(arena, &(struct copy){ .text = text, .executable = about.st_mode & 0100 });
		occupant.text = keeper ? text : occupant.text;
	}
	occupant.empty = about.st_size == 0;
	occupant.loose = about.st_mode & 022;
	return occupant;
}

static bool is_ours(const struct settings_record *record, const char *path, const struct occupant *occupant)
{
	return lists(record, NOTE_COPY, path, occupant->digest) ||
	       lists(record, NOTE_PENDING, path, occupant->digest);
}

/* The new name starts with a dot, so that no glob of settings matches it. PATH ends in NAME. */
static int set_aside(struct placing *placing, int dir, const char *name, const char *path, bool replaced,
		     struct err *err)
{
	const char *first = arena_printf(placing->arena, ".%.200s.inside", name + (*name == '.')),
		   *aside = first;
	struct stat about;

	if (fstatat(dir, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : err_set(err, errno, "look at ~/%s", path);
	for (int i = 2; i <= ASIDE_MAX && fstatat(dir, aside, &about, AT_SYMLINK_NOFOLLOW) == 0; i++)
		aside = arena_printf(placing->arena, "%s.%d", first, i);
	TRY(tree_remove(dir, aside, err));
	/* With a second link, a tool that is running never finds its settings missing. */
	if ((!replaced || linkat(dir, name, dir, aside, 0) < 0) && renameat(dir, name, dir, aside) < 0)
		return err_set(err, errno, "move ~/%s aside", path);
	vec_push(placing->arena, &placing->notices,
		 arena_printf(placing->arena,
			      "~/%s %s; the host's version applies, and the other is beside it as %s", path,
			      placing->carry ? "was changed inside" : "changed both inside and on the host",
			      aside));
	return 0;
}

static int make_usable(int folder)
{
	struct stat about;

	if (fstat(folder, &about) < 0)
		return -1;
	return (about.st_mode & 0700) == 0700 ? 0
					      : chmod(fd_path(folder).text, (about.st_mode & 0777) | 0700);
}

static int enter(struct placing *placing, int dir, const char *name, const char *path, struct err *err)
{
	auto_fd int folder = open_no_links(dir, name, O_PATH | O_DIRECTORY, 0);

	if (folder >= 0)
		return fd_take(&folder);
	TRY(set_aside(placing, dir, name, path, false, err));
	if ((mkdirat(dir, name, 0700) < 0 && errno != EEXIST) ||
	    (folder = open_no_links(dir, name, O_PATH | O_DIRECTORY, 0)) < 0 ||
	    (placing->owner != geteuid() &&
	     fchownat(folder, "", placing->owner, placing->group, AT_EMPTY_PATH) < 0))
		return err_set(err, errno, "create the folder ~/%s", path);
	return fd_take(&folder);
}

int place_open_parent(struct placing *placing, const char *path, bool make, struct err *err)
{
	auto_fd int dir = fcntl(SETTINGS_FD_HOME, F_DUPFD_CLOEXEC, 0);

	for (const char *name = path, *slash;; name = slash + 1) {
		if (dir < 0 || make_usable(dir) < 0)
			return err_set(err, errno, "open the folder of ~/%s", path);
		if (!(slash = strchr(name, '/')))
			return fd_take(&dir);
		const char *part = arena_copy(placing->arena, path, (size_t)(slash - path));
		int next = make ? enter(placing, dir, part + (name - path), part, err)
				: open_no_links(dir, part + (name - path), O_PATH | O_DIRECTORY, 0);

		if (next < 0)
			return make ? next : -ENOENT;
		fd_close(&dir);
		dir = next;
	}
}

/* After a power cut, an empty file would pass for an edit, unless the host's version always applies. */
static int write_draft(const struct copy *copy, bool sync)
{
	if (copy->link)
		return symlinkat(copy->text.data, SETTINGS_FD_PROJECT, DRAFT) < 0 ? -errno : 0;
	auto_fd int fd = openat(SETTINGS_FD_PROJECT, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				copy->executable ? 0700 : 0600);

	TRY(fd < 0 ? -errno : fd_write_all(fd, copy->text.data, copy->text.len));
	return sync && fdatasync(fd) < 0 ? -errno : 0;
}

int place_draft(const struct placing *placing, const struct copy *copy, struct err *err)
{
	TRY(tree_remove(SETTINGS_FD_PROJECT, DRAFT, err));
	int r = write_draft(copy, !placing->carry || copy->merged);

	if (r == 0 && placing->owner != geteuid() &&
	    fchownat(SETTINGS_FD_PROJECT, DRAFT, placing->owner, placing->group, AT_SYMLINK_NOFOLLOW) < 0)
		r = -errno;
	return r < 0 ? err_set(err, -r, "write in the project's folder") : 0;
}

int place_commit(struct placing *placing, int dir, const char *path, bool keep, struct err *err)
{
	if (keep)
		TRY(set_aside(placing, dir, basename(path), path, true, err));
	return renameat(SETTINGS_FD_PROJECT, DRAFT, dir, basename(path)) < 0
		       ? err_set(err, errno, "replace ~/%s", path)
		       : 0;
}

static int put(struct placing *placing, const struct settings_record *before, const struct copy *copy,
	       struct err *err)
{
	auto_arena struct arena scratch = { 0 };
	const char *wanted = digest(placing->arena, copy);
	struct occupant occupant = place_examine(placing->arena, copy->path, &scratch);
	bool current = streq(occupant.digest, wanted) &&
		       (copy->link || (occupant.text.data && occupant.text.len == copy->text.len &&
				       !memcmp(occupant.text.data, copy->text.data, copy->text.len)));

	if (current ? !occupant.loose
		    : !placing->carry && !occupant.absent && !is_ours(before, copy->path, &occupant) &&
			      lists(before, NOTE_COPY, copy->path, wanted))
		return 0;
	auto_fd int dir = place_open_parent(placing, copy->path, true, err);

	TRY(dir);
	TRY(place_draft(placing, copy, err));
	/* Its folder may have been closed until now. */
	occupant = place_examine(placing->arena, copy->path, NULL);
	return place_commit(placing, dir, copy->path,
			    !occupant.absent && !occupant.empty && !streq(occupant.digest, wanted) &&
				    !is_ours(before, copy->path, &occupant),
			    err);
}

static int withdraw(struct placing *placing, const struct settings_record *before, const char *path,
		    struct err *err)
{
	auto_fd int dir = place_open_parent(placing, path, false, err);

	if (dir < 0)
		return dir == -ENOENT ? 0 : dir;
	struct occupant occupant = place_examine(placing->arena, path, NULL);

	if (!occupant.empty && !is_ours(before, path, &occupant))
		return set_aside(placing, dir, basename(path), path, false, err);
	if (unlinkat(dir, basename(path), 0) < 0 && errno != ENOENT)
		return err_set(err, errno, "remove ~/%s", path);
	return 0;
}

static int store(const struct placing *placing, const struct settings_record *record, struct err *err)
{
	struct copy whole = { .text = settings_record_format(placing->arena, record) };

	TRY(place_draft(&(struct placing){ .owner = geteuid() }, &whole, err));
	if (renameat(SETTINGS_FD_PROJECT, DRAFT, SETTINGS_FD_PROJECT, placing->record) < 0)
		return err_set(err, errno, "store the record of the settings");
	return 0;
}

/* Stores which versions are ours before any is written, so that a kill at any step loses track of none. */
static int announce(struct placing *placing, const struct settings_record *wanted,
		    struct settings_record *before, struct err *err)
{
	struct arena *arena = placing->arena;
	struct settings_record stored = { 0 }, pending = { 0 };
	int r = settings_record_read(arena, SETTINGS_FD_PROJECT, placing->record, &stored, err);

	TRY(r == -ENOENT ? shared_bring_over(placing, err) : r);
	vec_each(note, &stored)
		if (note->kind == NOTE_COPY || note->kind == NOTE_PENDING || note->kind == NOTE_BASE ||
		    note->kind == NOTE_TOLD)
			vec_push(arena, before, *note);
	vec_each(note, wanted)
		if (note->kind == NOTE_COPY &&
		    !is_ours(before, note->subject, &(struct occupant){ .digest = note->value }))
			vec_push(arena, &pending, { NOTE_PENDING, note->subject, note->value });
	vec_each(note, &pending)
		vec_push(arena, before, *note);
	return placing->carry && !pending.len ? 0 : store(placing, before, err);
}

static int change_home(struct placing *placing, const struct copies *copies,
		       const struct settings_record *wanted, const struct settings_record *before,
		       struct err *err)
{
	vec_each(note, before) {
		if (note->kind == NOTE_BASE && !lists(wanted, NOTE_BASE, note->subject, NULL))
			TRY(shared_merge(placing, before,
					 &(struct copy){ note->subject, { "", 0 }, .absent = true }, err));
		else if (note->kind != NOTE_BASE && note->kind != NOTE_TOLD &&
			 !lists(wanted, NOTE_COPY, note->subject, NULL))
			TRY(withdraw(placing, before, note->subject, err));
	}
	/* Last first, so that a file is there before the one that names it. */
	for (size_t i = copies->len; i--;)
		TRY((copies->items[i].merged ? shared_merge : put)(placing, before, &copies->items[i], err));
	return 0;
}

int place(struct placing *placing, const struct copies *copies, struct settings_record notes, struct err *err)
{
	struct arena *arena = placing->arena;
	struct settings_record wanted = { 0 }, before = { 0 };

	vec_each(copy, copies)
		vec_push(arena, &wanted,
			 { copy->merged ? NOTE_BASE : NOTE_COPY, copy->path,
			   copy->merged ? copy->text.data : digest(arena, copy) });
	TRY(announce(placing, &wanted, &before, err));
	if (change_home(placing, copies, &wanted, &before, err) < 0) {
		err_prefix(err, "in the project's home");
		return err_remedy(err, "try again, or empty it with 'hedgerow home --reset'");
	}
	vec_each(note, &notes)
		if (note->kind == NOTE_TOLD && !lists(&before, NOTE_TOLD, note->subject, NULL))
			vec_push(arena, &placing->notices, note->subject);
	vec_each(note, &wanted) {
		vec_push(arena, &notes, *note);
		if (placing->carry)
			vec_push(arena, &notes,
				 { NOTE_INSIDE, note->subject,
				   arena_strdup(
					   arena,
					   settings_stamp_inside(SETTINGS_FD_HOME, note->subject).text) });
	}
	return store(placing, &notes, err);
}
