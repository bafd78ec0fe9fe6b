/* Lines for the user, where the command would fail or differ because it does not see a path. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/paths/paths.h"

enum {
	WORDS_MAX = 256 /* that are looked up */
};

/* As a shell would read it back. */
static const char *quoted(struct arena *arena, const char *text)
{
	struct strlist pieces = { 0 };
	bool plain = true;

	for (const char *at = text; *at; at++)
		plain &= isalnum((unsigned char)*at) || strchr("/._-+@:,=%", *at);
	for (char *rest = arena_strdup(arena, text); rest;)
		vec_push(arena, &pieces, strsep(&rest, "'"));
	return plain ? text : arena_printf(arena, "'%s'", strlist_join(arena, &pieces, "'\\''"));
}

/* A grant of PATH would stop the run if a command may have made a link on the way. */
static const char *remedy_for(struct files_survey *survey, const char *path, const struct resolved *found)
{
	const struct place *place = view_lookup(&survey->files->view, found->path);
	const char *store = files_store_at(survey, found->path);

	if (place->lock)
		return arena_printf(survey->arena, "no rule can show it (%s)", place->lock->origin);
	if (place->rule->rank == RANK_POLICY && place->rule->effect == EFFECT_HIDE &&
	    found->kind != KIND_SOCKET)
		return arena_printf(survey->arena, "%s hides it", place->rule->origin);
	vec_each(link, &found->links)
		if (files_may_be_planted(survey, link->key))
			path = found->path;
	return arena_printf(survey->arena, "%sadd --allow-%s %s",
			    store ? "it may hold credentials; to show it all the same, " : "",
			    found->kind == KIND_SOCKET ? "socket" : "read", quoted(survey->arena, path));
}

/* Whether the host has PATH, and the command finds something else there or nothing. */
static bool is_missed(struct files_survey *survey, const struct resolved *found)
{
	const struct place *place = view_lookup(&survey->files->view, found->path);

	if (found->kind == KIND_ABSENT || found->blocked || path_is_kernels(found->path) ||
	    streq(found->path, "/") || place->content || volume_at(&survey->files->volumes, found->path) ||
	    volume_around(&survey->files->volumes, found->path))
		return false;
	vec_each(link, &found->links) {
		const struct place *own = view_lookup(&survey->files->view, link->key);

		if (!access_shows_host(own->access) && !(own->mounted && streq(own->path, link->key)))
			return true;
	}
	return (!access_shows_host(place->access) || (found->kind == KIND_SOCKET && !place->sockets)) && !streq(found->path, "/dev/shm") &&
	       !(place->access == ACCESS_PRIVATE && streq(place->rule->path, found->path));
}

static const char *note_on(struct files_survey *survey, const char *path)
{
	struct resolved found = files_resolve(survey, path);

	if (!is_missed(survey, &found))
		return NULL;
	path = found.links.len && !strstr(path, "..") ? path_absolute(survey->arena, "/", path) : found.path;
	return arena_printf(survey->arena, "%s is not in the sandbox; %s", path,
			    remedy_for(survey, path, &found));
}

static void note_unseen(struct files_survey *survey, const char *path)
{
	const char *line = survey->request->quiet ? NULL : note_on(survey, path);

	path = path_absolute(survey->arena, "/", path);
	if (line && !pairlist_get(&survey->files->unseen, path))
		vec_push(survey->arena, &survey->files->unseen, { path, line });
}

/* A path may be all of an argument, follow an option's "=", or stand in a script or a prompt. */
static void note_argument(struct files_survey *survey, const char *argument, size_t *left)
{
	static const char breaks[] = " \t\r\n\"'`=:,;|&<>()";
	char *rest = strpbrk(argument, breaks) ? arena_strdup(survey->arena, argument) : NULL;

	for (const char *word = argument; word && *left; word = strsep(&rest, breaks)) {
		if (text_after(word, "$HOME/"))
			word = arena_printf(survey->arena, "~%s", word + strlen("$HOME"));
		if (word[0] == '-' && word[1] && word[2] == '/')
			word += 2;
		if (!*word || strlen(word) >= PATH_MAX || text_after(word, "//") ||
		    (word != argument && !strchr(word, '/')))
			continue;
		--*left;
		note_unseen(survey, files_expand(survey->arena, survey->facts, survey->facts->cwd, word));
	}
}

static void note_variables(struct files_survey *survey)
{
	static const char *const lists[] = { "CLASSPATH", "NODE_PATH", "PERL5LIB", "PYTHONPATH", "RUBYLIB" };

	array_each(name, lists) {
		struct strlist paths = strlist_split(survey->arena, getenv(*name) ?: "", ':');

		for (size_t i = 0; i < paths.len && i < WORDS_MAX; i++)
			note_unseen(survey, path_from(survey->arena, survey->facts->cwd, paths.items[i]));
	}
}

/* Tools look for these in every folder above the current one. The home's own are copied or shown. */
static void note_settings_above(struct files_survey *survey)
{
	static const char *const names[] = { ".cargo/config",	".cargo/config.toml",
					     ".python-version", ".tool-versions",
					     ".yarnrc",		".yarnrc.yml",
					     "go.work",		"rust-toolchain.toml",
					     "uv.toml" };

	for (const char *folder = path_parent(survey->arena, survey->files->workspace);
	     !path_within(survey->home, folder); folder = path_parent(survey->arena, folder))
		array_each(name, names)
			if (!access_shows_host(files_access(survey, folder)))
				note_unseen(survey, path_join(survey->arena, folder, *name));
}

/* "Not found" alone would puzzle someone who can see the program. */
static int check_program(struct files_survey *survey)
{
	const char *program = survey->files->program, *line = program ? note_on(survey, program) : NULL;

	if (!line)
		return 0;
	err_msg(survey->err, ENOENT, "%s", line);
	survey->err->status = EXIT_NOT_FOUND;
	return -ENOENT;
}

int files_note_command(struct files_survey *survey)
{
	const struct strlist *command = &survey->request->command;
	size_t left = WORDS_MAX;

	if (survey->dry)
		return 0;
	for (size_t i = 1; i < command->len; i++)
		note_argument(survey, command->items[i], &left);
	vec_each(path, &survey->relied_on)
		note_unseen(survey, *path);
	note_variables(survey);
	note_settings_above(survey);
	return check_program(survey);
}
