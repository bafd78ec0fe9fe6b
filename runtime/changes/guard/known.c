/*
 * Known content: what a repository had at a path before the run, and what the host has had there since. What
 * entered the history during some run may be a command's, so it is distrusted until the host has had it: the
 * data folder's "distrusted" has an empty file named for each such object.
 */
#include <search.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/guard/internal.h"

enum {
	ID_TEXT_LEN = 2 * GIT_SHA1_LEN
};

static const char *distrust_path(struct guard *guard, struct arena *arena, const char *id)
{
	return arena_printf(arena, "%s/distrusted/%s", guard->data, id);
}

static bool is_distrusted(struct guard *guard, const char *id)
{
	auto_arena struct arena arena = { 0 };

	return access(distrust_path(guard, &arena, id), F_OK) == 0 || errno != ENOENT;
}

static void distrust(struct guard *guard, const char *id)
{
	auto_arena struct arena arena = { 0 };
	const char *path = distrust_path(guard, &arena, id);
	struct err err;

	if (dir_create(AT_FDCWD, guard->data, 0711, &err) < 0 ||
	    dir_create(AT_FDCWD, path_parent(&arena, path), 0700, &err) < 0 ||
	    file_replace(AT_FDCWD, path, (struct bytes){ "", 0 }, 0600, &err) < 0)
		guard_tell(guard,
			   "new commits change protected paths, and a later run may take that for yours: %s",
			   err.cause);
}

/* The ids in the text of some refs, sorted, less those that are distrusted unless ALL. */
static struct strlist ids_in(struct guard *guard, struct arena *arena, const struct strlist *texts, bool all)
{
	struct strlist ids = { 0 };

	vec_each(text, texts) {
		struct strlist lines = strlist_split(arena, *text, '\n');

		vec_each(line, &lines) {
			const char *id = strspn(*line, "0123456789abcdef") == ID_TEXT_LEN
						 ? arena_copy(arena, *line, ID_TEXT_LEN)
						 : NULL;

			if (id && (all || !is_distrusted(guard, id)))
				vec_push(arena, &ids, id);
		}
	}
	strlist_sort(&ids);
	return ids;
}

static int file_order(const void *left, const void *right)
{
	const struct known_file *a = left, *b = right;

	return strcmp(a->name, b->name) ?: memcmp(&a->id, &b->id, sizeof(a->id)) ?: (int)a->mode - (int)b->mode;
}

static void remember(struct guard *guard, void **known, struct known_file file)
{
	struct known_file **found = tfind(&file, known, file_order);

	if (found) {
		(*found)->stored |= file.stored;
		return;
	}
	struct known_file *copy = arena_new(&guard->arena, struct known_file);

	*copy = file;
	copy->name = arena_strdup(&guard->arena, file.name);
	tsearch(copy, known, file_order);
}

static void search_history(struct guard *guard, struct repository *repository)
{
	auto_arena struct arena arena = { 0 };
	struct strlist tips = ids_in(guard, &arena, &repository->tips, false);

	history_begin(guard, repository, "all", &tips);
}

static bool read_history(struct guard *guard, struct repository *repository)
{
	auto_arena struct arena arena = { 0 };
	struct known_file file;

	if (!history_next(guard, repository, &file))
		return false;
	if (!is_distrusted(guard, git_id_text(&arena, file.id, GIT_SHA1_LEN)))
		remember(guard, &guard->known, file);
	return true;
}

static bool is_searched(const struct repository *repository, const char *name)
{
	vec_each(searched, &repository->names)
		if (path_within(name, *searched))
			return true;
	return false;
}

/* Whether one of the COUNT FILES, which share a name, is known. Reads the history only as far as need be. */
static bool any_known(struct guard *guard, const struct known_file *files, size_t count, bool stored)
{
	const char *name;
	struct repository *repository = repository_of(guard, files->name, &name);

	do {
		for (size_t i = 0; i < count; i++) {
			struct known_file **found = tfind(&files[i], &guard->known, file_order);

			if (found && ((*found)->stored || !stored))
				return true;
		}
		if (repository && repository->tips.len && !is_searched(repository, name))
			search_history(guard, repository);
	} while (repository && read_history(guard, repository));
	return false;
}

static mode_t git_mode(mode_t mode)
{
	return !S_ISREG(mode) ? mode & S_IFMT : mode & S_IXUSR ? S_IFREG | 0755 : S_IFREG | 0644;
}

struct git_id version_id(struct guard *guard, const char *path, const struct version *version)
{
	const char *name;
	const struct repository *repository = version->mode ? repository_of(guard, path, &name) : NULL;

	return version->mode ? git_blob_id(repository ? repository->hash_len : GIT_SHA1_LEN, version->content)
			     : (struct git_id){ 0 };
}

void known_add(struct guard *guard, const char *path, const struct version *version)
{
	auto_arena struct arena arena = { 0 };
	struct known_file file = { path, git_mode(version->mode), version_id(guard, path, version) };

	if (!version->mode)
		return;
	remember(guard, &guard->known, file);
	unlink(distrust_path(guard, &arena, git_id_text(&arena, file.id, GIT_SHA1_LEN)));
}

/* git stores a text file without the carriage returns that a checkout may have. */
static struct version with_plain_lines(struct arena *arena, const struct version *version)
{
	const char *text = version->content.data;
	char *plain = arena_alloc(arena, version->content.len + 1), *end = plain;

	for (size_t i = 0; i < version->content.len; i++)
		if (text[i] != '\r' || text[i + 1] != '\n' || !S_ISREG(version->mode))
			*end++ = text[i];
	return (struct version){ version->name, version->mode, { plain, (size_t)(end - plain) } };
}

bool known_version(struct guard *guard, const char *path, const struct version *version, bool stored)
{
	auto_arena struct arena arena = { 0 };
	struct known_file file = { path, git_mode(version->mode), version_id(guard, path, version) };

	/* Carriage returns can change what a script does, so they only excuse a removal. */
	if (!stored)
		return any_known(guard, &file, 1, false);
	struct version plain = with_plain_lines(&arena, version);
	struct known_file files[] = { file, { path, file.mode, version_id(guard, path, &plain) } };

	return any_known(guard, files, ARRAY_LEN(files), true);
}

bool known_loose(struct guard *guard, const char *path, const struct version *version)
{
	auto_arena struct arena arena = { 0 };
	const char *name;
	const struct repository *repository = repository_of(guard, path, &name);

	if (!repository || !repository->objects)
		return false;
	const char *id = git_id_text(&arena, version_id(guard, path, version), repository->hash_len);

	return access(arena_printf(&arena, "%s/%.2s/%s", repository->objects, id, id + 2), F_OK) == 0;
}

bool known_id(struct guard *guard, const char *path, struct git_id id)
{
	struct known_file files[] = { { path, S_IFREG | 0644, id },
				      { path, S_IFREG | 0755, id },
				      { path, S_IFLNK, id } };

	return any_known(guard, files, ARRAY_LEN(files), false);
}

/* Distrusts each protected file that the refs have gained or, if those cannot all be listed, the new refs. */
static void distrust_gains(struct guard *guard, struct repository *repository)
{
	auto_arena struct arena arena = { 0 };
	struct repository now = { repository->checkout };
	struct strlist gained = { 0 };
	struct known_file file = { .mode = S_IFREG };

	history_take_tips(guard, &now);
	struct strlist before = ids_in(guard, &arena, &repository->tips, true),
		       after = ids_in(guard, &arena, &now.tips, true);

	vec_each(id, &after)
		if (!strlist_has_sorted(&before, *id))
			vec_push(&arena, &gained, *id);
	if (!gained.len)
		return;
	struct strlist lines = strlist_copy(&arena, &gained);

	before = ids_in(guard, &arena, &repository->tips, false);
	vec_each(id, &before)
		vec_push(&arena, &lines, arena_printf(&arena, "^%s", *id));
	history_begin(guard, &now, "new", &lines);
	while (history_next(guard, &now, &file) && file.mode)
		if (!known_id(guard, file.name, file.id))
			distrust(guard, git_id_text(&arena, file.id, GIT_SHA1_LEN));
	for (size_t i = 0; !now.history && i < gained.len; i++)
		distrust(guard, gained.items[i]);
	history_end(&now);
}

void known_end(struct guard *guard)
{
	const char *name;

	vec_each(checkout, &guard->files->checkouts)
		repository_of(guard, path_join(&guard->arena, *checkout, "any"), &name);
	for (size_t i = 0; i < guard->repositories.len; i++) {
		distrust_gains(guard, guard->repositories.items[i]);
		history_end(guard->repositories.items[i]);
	}
}
