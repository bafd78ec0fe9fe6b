/*
 * Commands may be changing the project's home as we write. Each copy is made in the project's folder, which
 * they cannot reach, and renamed into a folder that was opened without following a link.
 */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/text.h"
#include "runtime/launch/settings_helper/helper.h"

#define DRAFT "settings.draft"

enum {
	ASIDE_MAX = 99
};

/* FNV-1a. A command that forges a match loses only its own edit. */
static const char *digest(struct arena *arena, struct bytes text, bool executable)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < text.len; i++)
		hash = (hash ^ (unsigned char)text.data[i]) * 0x100000001b3;
	return arena_printf(arena, "%016" PRIx64 "%s", hash, executable ? "x" : "");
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

/* What the project's home has at a copy's path. */
struct occupant {
	bool absent, empty, loose;
	const char *digest; /* "" unless it is a regular file that could be read */
};

static struct occupant examine(struct arena *arena, const char *path)
{
	auto_arena struct arena scratch = { 0 };
	auto_fd int place = open_no_links(SETTINGS_FD_HOME, path, O_PATH | O_NOFOLLOW, 0);
	struct occupant occupant = { place == -ENOENT, .digest = "" };
	struct stat about;
	struct bytes text;

	if (place < 0 || fstat(place, &about) < 0 || !S_ISREG(about.st_mode))
		return occupant;
	/* A lease would block a plain open. */
	auto_fd int fd = open(fd_path(place).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0 &&
	    file_read_fd(&scratch, fd, path, 8 * (size_t)SETTINGS_FILE_MAX, &text, &(struct err){ 0 }) == 0)
		occupant.digest = digest(arena, text, about.st_mode & 0100);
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
			      "~/%s changed both inside and on the host; the host's version applies, and the "
			      "other is beside it as %s",
			      path, aside));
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

/* Returns the folder that is to hold PATH. Without MAKE, fails with ENOENT unless that is there. */
static int open_parent(struct placing *placing, const char *path, bool make, struct err *err)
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

/* After a power cut, an empty copy would pass for an edit. */
static int write_draft(const struct placing *owned_by, struct bytes text, mode_t mode, struct err *err)
{
	unlinkat(SETTINGS_FD_PROJECT, DRAFT, 0);
	auto_fd int fd = openat(SETTINGS_FD_PROJECT, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	int r = fd < 0 ? -errno : fd_write_all(fd, text.data, text.len);

	if (r == 0 && owned_by && owned_by->owner != geteuid() &&
	    fchown(fd, owned_by->owner, owned_by->group) < 0)
		r = -errno;
	if (r == 0 && fdatasync(fd) < 0)
		r = -errno;
	return r < 0 ? err_set(err, -r, "write in the project's folder") : 0;
}

static int put(struct placing *placing, const struct settings_record *before, const struct copy *copy,
	       struct err *err)
{
	const char *wanted = digest(placing->arena, copy->text, copy->executable);
	struct occupant occupant = examine(placing->arena, copy->path);
	bool current = streq(occupant.digest, wanted),
	     ours = current || is_ours(before, copy->path, &occupant);

	if ((current && !occupant.loose) ||
	    (!ours && !occupant.absent && lists(before, NOTE_COPY, copy->path, wanted)))
		return 0;
	auto_fd int dir = open_parent(placing, copy->path, true, err);
	const char *name = basename(copy->path);

	TRY(dir);
	TRY(write_draft(placing, copy->text, copy->executable ? 0700 : 0600, err));
	/* Its folder may have been closed until now. */
	occupant = examine(placing->arena, copy->path);
	if (!occupant.empty && !streq(occupant.digest, wanted) && !is_ours(before, copy->path, &occupant))
		TRY(set_aside(placing, dir, name, copy->path, true, err));
	if (renameat(SETTINGS_FD_PROJECT, DRAFT, dir, name) < 0)
		return err_set(err, errno, "replace ~/%s", copy->path);
	return 0;
}

static int withdraw(struct placing *placing, const struct settings_record *before, const char *path,
		    struct err *err)
{
	auto_fd int dir = open_parent(placing, path, false, err);

	if (dir < 0)
		return dir == -ENOENT ? 0 : dir;
	struct occupant occupant = examine(placing->arena, path);

	if (!occupant.empty && !is_ours(before, path, &occupant))
		return set_aside(placing, dir, basename(path), path, false, err);
	if (unlinkat(dir, basename(path), 0) < 0 && errno != ENOENT)
		return err_set(err, errno, "remove ~/%s", path);
	return 0;
}

static int store(struct arena *arena, const struct settings_record *record, struct err *err)
{
	TRY(write_draft(NULL, settings_record_format(arena, record), 0600, err));
	if (renameat(SETTINGS_FD_PROJECT, DRAFT, SETTINGS_FD_PROJECT, SETTINGS_RECORD) < 0)
		return err_set(err, errno, "store the record of the settings");
	return 0;
}

/* Stores which versions are ours before any is written, so that a kill at any step loses track of none. */
static int announce(struct arena *arena, const struct settings_record *wanted, struct settings_record *before,
		    struct err *err)
{
	struct settings_record stored = { 0 };
	int r = settings_record_read(arena, SETTINGS_FD_PROJECT, &stored, err);

	if (r < 0 && r != -ENOENT)
		return r;
	vec_each(note, &stored)
		if (note->kind == NOTE_COPY || note->kind == NOTE_PENDING)
			vec_push(arena, before, *note);
	vec_each(note, wanted)
		if (!is_ours(before, note->subject, &(struct occupant){ .digest = note->value }))
			vec_push(arena, before, { NOTE_PENDING, note->subject, note->value });
	return store(arena, before, err);
}

static int change_home(struct placing *placing, const struct copies *copies,
		       const struct settings_record *wanted, const struct settings_record *before,
		       struct err *err)
{
	vec_each(note, before)
		if (!lists(wanted, NOTE_COPY, note->subject, NULL))
			TRY(withdraw(placing, before, note->subject, err));
	/* Last first, so that a file is there before the one that names it. */
	for (size_t i = copies->len; i--;)
		TRY(put(placing, before, &copies->items[i], err));
	return 0;
}

int place(struct placing *placing, const struct copies *copies, struct settings_record notes, struct err *err)
{
	struct settings_record wanted = { 0 }, before = { 0 };

	vec_each(copy, copies)
		vec_push(placing->arena, &wanted,
			 { NOTE_COPY, copy->path, digest(placing->arena, copy->text, copy->executable) });
	TRY(announce(placing->arena, &wanted, &before, err));
	if (change_home(placing, copies, &wanted, &before, err) < 0) {
		err_prefix(err, "in the project's home");
		return err_remedy(err, "try again, or empty it with 'hedgerow home --reset'");
	}
	vec_each(note, &wanted)
		vec_push(placing->arena, &notes, *note);
	return store(placing->arena, &notes, err);
}
