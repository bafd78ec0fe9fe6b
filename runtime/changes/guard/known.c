/* Known content: what a repository had at a path before the run, and what the host has had there since. */
#include <search.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "runtime/changes/distrust.h"
#include "runtime/changes/guard/internal.h"

static int file_order(const void *left, const void *right)
{
	const struct known_file *a = left, *b = right;

	return strcmp(a->name, b->name) ?: memcmp(&a->id, &b->id, sizeof(a->id)) ?: (int)a->mode - (int)b->mode;
}

static void remember(struct guard *guard, struct known_file file)
{
	struct known_file **found = tfind(&file, &guard->known, file_order);

	if (found) {
		(*found)->stored |= file.stored;
		return;
	}
	struct known_file *copy = arena_new(&guard->arena, struct known_file);

	*copy = file;
	copy->name = arena_strdup(&guard->arena, file.name);
	tsearch(copy, &guard->known, file_order);
}

static void list_names(struct guard *guard, struct repository *repository)
{
	repository->history.names.len = 0;
	vec_each(watched, &guard->watched)
		if ((*watched)->plan.shadow && path_within((*watched)->plan.path, repository->checkout))
			vec_push(&guard->arena, &repository->history.names,
				 (*watched)->plan.path + strlen(repository->checkout) + 1);
}

static void search_history(struct guard *guard, struct repository *repository)
{
	auto_arena struct arena arena = { 0 };
	struct strlist lines = { 0 };
	struct err err;

	list_names(guard, repository);
	if (distrust_tips(&arena, guard->data, repository->history.objects, &repository->tips, &lines, &err) <
		    0 ||
	    history_begin(&repository->history, "all", &lines, &err) < 0)
		guard_tell(guard, "what %s had before the run is held like the rest: %s",
			   repository->checkout, err.cause);
}

static bool read_history(struct guard *guard, struct repository *repository)
{
	auto_arena struct arena arena = { 0 };
	struct known_file file;

	if (!history_next(&arena, &repository->history, &file))
		return false;
	file.name = path_join(&arena, repository->checkout, file.name);
	if (!distrust_has(guard->data, file.id))
		remember(guard, file);
	return true;
}

static bool is_searched(const struct repository *repository, const char *name)
{
	vec_each(searched, &repository->history.names)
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
	struct known_file file = { path, git_mode(version->mode), version_id(guard, path, version) };

	if (!version->mode)
		return;
	remember(guard, file);
	distrust_lift(guard->data, file.id);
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

	if (!repository || !repository->history.objects)
		return false;
	const char *id = git_id_text(&arena, version_id(guard, path, version), repository->hash_len);

	return access(arena_printf(&arena, "%s/%.2s/%s", repository->history.objects, id, id + 2), F_OK) == 0;
}

bool known_id(struct guard *guard, const char *path, struct git_id id)
{
	struct known_file files[] = { { path, S_IFREG | 0644, id },
				      { path, S_IFREG | 0755, id },
				      { path, S_IFLNK, id } };

	return any_known(guard, files, ARRAY_LEN(files), false);
}

struct asking {
	struct guard *guard;
	const char *checkout;
};

static bool is_known(void *context, const struct known_file *file)
{
	const struct asking *asking = context;
	auto_arena struct arena arena = { 0 };

	return known_id(asking->guard, path_join(&arena, asking->checkout, file->name), file->id);
}

static void tell_gains(struct guard *guard, struct repository *repository)
{
	struct repository now = { repository->checkout, .history = { guard->history_helper } };
	struct err err;

	history_take_tips(guard, &now);
	list_names(guard, &now);
	struct gains gains = { guard->data, now.history, repository->tips,
			       now.tips,    is_known,	 &(struct asking){ guard, now.checkout } };

	if (distrust_gains(&gains, &err) < 0)
		guard_tell(guard,
			   "new commits change protected paths, and a later run may take that for yours: %s",
			   err.cause);
}

void known_end(struct guard *guard)
{
	const char *name;

	vec_each(checkout, &guard->files->checkouts)
		repository_of(guard, path_join(&guard->arena, *checkout, "any"), &name);
	for (size_t i = 0; i < guard->repositories.len; i++) {
		tell_gains(guard, guard->repositories.items[i]);
		history_end(&guard->repositories.items[i]->history);
	}
}
