/* The copies of a policy's `settings`. What the host has applies at each start, whatever a command has done.
 */
#include <fnmatch.h>
#include <ftw.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/launch/settings_helper/helper.h"

enum {
	TRIES_MAX = 5
};

/* Returns -EAGAIN if another run changed the file meanwhile. */
static int merge_once(struct placing *placing, const struct copy *copy, struct bytes base, bool last,
		      struct err *err)
{
	struct settings_stamp stamp = settings_stamp_inside(SETTINGS_FD_HOME, copy->path);
	struct occupant occupant = place_examine(placing->arena, copy->path, placing->arena);
	struct merging merging = { placing->arena, settings_format_of(copy->path), placing->carry,
				   !occupant.absent && !occupant.text.data };

	if (occupant.absent && copy->absent)
		return 0;
	struct bytes text =
		occupant.text.data ? settings_merge(&merging, base, copy->text, occupant.text) : copy->text;

	if (occupant.text.data && text.data == occupant.text.data && !occupant.loose)
		return 0;
	auto_fd int dir = place_open_parent(placing, copy->path, true, err);

	TRY(dir);
	TRY(place_draft(placing, &(struct copy){ .text = text, .merged = true }, err));
	if (!last && !streq(stamp.text, settings_stamp_inside(SETTINGS_FD_HOME, copy->path).text))
		return -EAGAIN;
	TRY(place_commit(placing, dir, copy->path, merging.lost, err));
	if (copy->absent && (!text.len || streq(text.data ?: "", "{}\n")))
		unlinkat(dir, basename(copy->path), 0);
	return 0;
}

int shared_merge(struct placing *placing, const struct settings_record *before, const struct copy *copy,
		 struct err *err)
{
	struct bytes base = { "", 0 };
	int r = -EAGAIN;

	vec_each(note, before)
		if (note->kind == NOTE_BASE && streq(note->subject, copy->path))
			base = (struct bytes){ note->value, strlen(note->value) };
	for (int tries = 1; r == -EAGAIN && tries <= TRIES_MAX; tries++)
		r = merge_once(placing, copy, base, tries == TRIES_MAX, err);
	return r;
}

static bool has_copy(const struct copies *copies, const char *path)
{
	vec_each(copy, copies)
		if (streq(copy->path, path))
			return true;
	return false;
}

static int add_strays(struct placing *placing, const char *folder, const char *pattern, struct copies *copies,
		      struct err *err)
{
	if (place_examine(placing->arena, folder, NULL).absent)
		return 0;
	auto_fd int dir = place_open_parent(placing, path_join(placing->arena, folder, pattern), true, err);
	size_t strays = 0;
	int r;

	TRY(dir);
	dir_each(entry, dir, ".", 0, r) {
		const char *path = streq(folder, ".") ? arena_strdup(placing->arena, entry.name)
						      : path_join(placing->arena, folder, entry.name);

		if (fnmatch(pattern, entry.name, 0) != 0 || has_copy(copies, path))
			continue;
		if (++strays > SETTINGS_FILES_MAX) {
			err_msg(err, E2BIG, "commands have left over %d files in ~/%s", SETTINGS_FILES_MAX,
				folder);
			return err_remedy(err, "empty the project's home with 'hedgerow home --reset'");
		}
		vec_push(placing->arena, copies, { path, { "", 0 }, .merged = true, .absent = true });
	}
	return r < 0 ? err_set(err, -r, "list ~/%s in the project's home", folder) : 0;
}

int shared_add_strays(struct placing *placing, struct copies *copies, struct settings_record *notes,
		      struct err *err)
{
	struct settings_sources sources = carried_sources(placing->arena, placing->carry);

	vec_each(source, &sources) {
		if (!source->pattern || strchr(source->pattern, '/') ||
		    source->format == SETTINGS_SHOWN_FOLDER)
			continue;
		const char *below = source->to + strlen(placing->carry->top),
			   *folder = *below ? below + 1 : ".";

		/* Before the listing, so that the next start notices a file that comes meanwhile. */
		vec_push(placing->arena, notes,
			 { NOTE_INSIDE, folder,
			   arena_strdup(placing->arena,
					settings_stamp_inside(SETTINGS_FD_HOME, folder).text) });
		TRY(add_strays(placing, folder, source->pattern, copies, err));
	}
	return 0;
}

static const struct placing *receiver;

static int hand_over(const char *path, const struct stat *about, int kind, struct FTW *at)
{
	(void)about, (void)kind, (void)at;
	return lchown(path, receiver->owner, receiver->group);
}

/* Commands could write to the state folder, so no link in it is followed. */
static int bring_over(struct placing *placing, const char *from, const char *path, struct err *err)
{
	struct arena *arena = placing->arena;
	auto_fd int old = open_no_links(AT_FDCWD, path_parent(arena, from), O_PATH | O_DIRECTORY, 0);
	struct stat about;

	if (old == -ENOENT || old == -ELOOP || old == -ENOTDIR || !place_examine(arena, path, NULL).absent ||
	    (old >= 0 && fstatat(old, basename(from), &about, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT))
		return 0;
	TRY(tree_remove(SETTINGS_FD_PROJECT, DRAFT, err));
	int r = old < 0 ? old : tree_copy(old, basename(from), SETTINGS_FD_PROJECT, DRAFT, COPY_WHOLE);

	receiver = placing;
	if (r == 0 && placing->owner != geteuid() &&
	    nftw(path_join(arena, fd_path(SETTINGS_FD_PROJECT).text, DRAFT), hand_over, 16, FTW_PHYS) != 0)
		r = -errno;
	if (r < 0)
		return err_set(err, -r, "copy %s", from);
	auto_fd int dir = place_open_parent(placing, path, true, err);

	TRY(dir);
	vec_push(arena, &placing->notices,
		 arena_printf(arena, "this project now has its own copy of %s", from));
	return place_commit(placing, dir, path, false, err);
}

/* The user's own links lead to the state folder. */
static const char *below_real_root(struct arena *arena, const char *from, const char *name)
{
	const char *state = arena_copy(arena, from, strlen(from) - strlen(name) - 1);
	auto_free char *real = realpath(state, NULL);

	return real ? path_join(arena, real, name) : from;
}

int shared_bring_over(struct placing *placing, struct err *err)
{
	const struct carry *carry = placing->carry;

	for (size_t i = 0; carry && i + 1 < carry->was.len; i += 2) {
		const char *name = carry->was.items[i + 1];

		TRY(bring_over(placing, below_real_root(placing->arena, carry->was.items[i], name),
			       path_join(placing->arena, carry->to, name) + strlen(carry->top) + 1, err));
	}
	return 0;
}
