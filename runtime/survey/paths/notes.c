/* Lines for the user, where the command would fail or differ because it does not see a path. */
#include "runtime/survey/paths/notes.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/policy/decode.h"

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

const char *files_as_rule(struct arena *arena, const char *path)
{
	static const struct pair escapes[] = {
		{ "\\", "\\\\" }, { "[", "[[]" }, { "*", "[*]" }, { "?", "[?]" }
	};
	/* What comes before the first name with a wildcard is taken as it is. */
	long base = pattern_base_len(path);
	const char *rest = base < 0 ? "" : path + base;
	unsigned char last = (unsigned char)path[strlen(path) - 1];

	array_each(escape, escapes)
		rest = arena_replace(arena, rest, escape->key, escape->value);
	/* A rule loses the white space at its end. */
	return arena_printf(arena, "%.*s%s%s", (int)base, path, rest, isspace(last) ? "/" : "");
}

/* No rule can spell "{a,b}" or "${a}", so "?" stands in. */
const char *files_flag_for(struct arena *arena, const char *kind, const char *path)
{
	const char *rule = files_as_rule(arena, path);
	struct err ignored;

	if (check_path(arena, &rule, &ignored) < 0)
		rule = arena_replace(arena, rule, "{", "?");
	return arena_printf(arena, "--allow-%s %s", kind, quoted(arena, rule));
}

bool files_is_denied(const struct files_survey *survey, const char *path)
{
	const struct place *place = view_lookup(&survey->files->view, path);

	return place->lock || (place->rule->rank == RANK_POLICY && place->rule->effect == EFFECT_HIDE);
}

bool files_is_personal(struct files_survey *survey, const char *path)
{
	const char *folders[] = { "/run",
				  path_join(survey->arena, survey->home, "snap"),
				  files_moved(survey, ".cache"),
				  files_moved(survey, ".config"),
				  files_moved(survey, ".local/share"),
				  files_moved(survey, ".local/state") };

	array_each(folder, folders)
		if (*folder && path_within(path, path_absolute(survey->arena, "/", *folder)))
			return true;
	for (const char *dot = path; (dot = strstr(dot, "/.")); dot++)
		if (files_too_wide(survey,
				   dot == path ? "/" : arena_copy(survey->arena, path, (size_t)(dot - path))))
			return true;
	return false;
}

const char *files_name_for(struct files_survey *survey, const char *path, const struct resolved *found)
{
	const char *clean = found->links.len ? path_absolute(survey->arena, "/", path) : NULL;

	return clean && streq(files_resolve(survey, clean).path, found->path) ? clean : found->path;
}

/* A grant of PATH would stop the run if a command may have made a link on the way. */
static const char *remedy_for(struct files_survey *survey, const char *path, const struct resolved *found,
			      const char *kind)
{
	const struct place *place = view_lookup(&survey->files->view, found->path);
	const char *store = files_store_at(survey, found->path);

	if (place->lock)
		return arena_printf(survey->arena, "no rule can show it (%s)", place->lock->origin);
	if (files_is_denied(survey, found->path) && found->kind != KIND_SOCKET)
		return arena_printf(survey->arena, "%s hides it", place->rule->origin);
	vec_each(link, &found->links)
		if (files_may_be_planted(survey, link->key))
			path = found->path;
	return arena_printf(
		survey->arena, "%sadd %s", store ? "it may hold credentials; to show it all the same, " : "",
		files_flag_for(survey->arena, found->kind == KIND_SOCKET ? "socket" : kind, path));
}

bool files_is_missed(struct files_survey *survey, const struct resolved *found)
{
	const struct place *place = view_lookup(&survey->files->view, found->path);

	if (found->kind == KIND_ABSENT || found->blocked || path_is_kernels(found->path) ||
	    streq(found->path, "/") || place->content || volume_at(&survey->files->volumes, found->path) ||
	    volume_around(&survey->files->volumes, found->path))
		return false;
	vec_each(link, &found->links) {
		const struct place *own = view_lookup(&survey->files->view, link->key);

		if (!access_shows_host(own->access) && !(own->mounted && streq(own->path, link->key)) &&
		    !path_is_kernels(link->key))
			return true;
	}
	return (!access_shows_host(place->access) || (found->kind == KIND_SOCKET && !place->sockets)) &&
	       !streq(found->path, "/dev/shm") &&
	       !(place->access == ACCESS_PRIVATE && streq(place->rule->path, found->path));
}

/* KIND is "read" or "write". */
static const char *note_on(struct files_survey *survey, const char *path, const char *kind)
{
	struct resolved found = files_resolve(survey, path);

	if (!files_is_missed(survey, &found))
		return NULL;
	path = files_name_for(survey, path, &found);
	/* The project's home may have the path all the same. */
	if (streq(kind, "write"))
		return arena_printf(survey->arena, "a write to %s would not reach the host; %s", path,
				    remedy_for(survey, path, &found, kind));
	return arena_printf(survey->arena, "%s is %s in the sandbox; %s", path,
			    !found.links.len && view_mount_below(&survey->files->view, path) ? "only partly"
											     : "not",
			    remedy_for(survey, path, &found, kind));
}

static void add_line(struct files_survey *survey, const char *key, const char *line)
{
	if (line && !survey->request->quiet && !pairlist_get(&survey->files->unseen, key))
		vec_push(survey->arena, &survey->files->unseen, { key, line });
}

void files_note_unseen(struct files_survey *survey, const char *path)
{
	add_line(survey, path_absolute(survey->arena, "/", path), note_on(survey, path, "read"));
}

/*
 * Tools replace a file by way of its folder, so that is what to grant. The line is its own key, so that it
 * stays when the project's home has the path: an earlier write may have gone there.
 */
void files_note_write(struct files_survey *survey, const char *path, bool wanted_outside)
{
	struct resolved found = files_resolve(survey, path), above = found;
	const char *line = NULL;
	bool personal = files_is_personal(survey, found.path);

	/* Tools make their own settings and caches in the project's home, which is what it is for. */
	if (found.loops || (personal && !wanted_outside && found.kind != KIND_FILE))
		return;
	while (above.kind != KIND_FOLDER && !above.loops)
		above = files_resolve(survey, path_parent(survey->arena, above.path));
	bool by_folder = found.kind == KIND_ABSENT || (found.kind == KIND_FILE && !personal);

	if (by_folder && !files_too_wide(survey, above.path) && !files_is_denied(survey, found.path) &&
	    !access_shows_host(files_access(survey, found.path)))
		line = note_on(survey, above.path, "write");
	else if (found.kind != KIND_ABSENT)
		line = note_on(survey, path, "write");
	else if (wanted_outside && !personal && files_could_make(survey, &found) &&
		 files_is_missed(survey, &(struct resolved){ found.path, KIND_FILE }))
		line = arena_printf(survey->arena,
				    "a write to %s would not reach the host; create it, and add %s",
				    found.path, files_flag_for(survey->arena, "write", found.path));
	add_line(survey, line, line);
}

static void note_variables(struct files_survey *survey)
{
	static const char *const lists[] = { "CLASSPATH", "NODE_PATH", "PERL5LIB", "PYTHONPATH", "RUBYLIB" };

	array_each(name, lists) {
		struct strlist paths = strlist_split(survey->arena, getenv(*name) ?: "", ':');

		for (size_t i = 0; i < paths.len && i < WORDS_MAX; i++)
			files_note_unseen(survey,
					  path_from(survey->arena, survey->facts->cwd, paths.items[i]));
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
				files_note_unseen(survey, path_join(survey->arena, folder, *name));
}

/* "Not found" alone would puzzle someone who can see the program. */
static int check_program(struct files_survey *survey)
{
	const char *program = survey->files->program,
		   *line = program ? note_on(survey, program, "read") : NULL;

	if (!line)
		return 0;
	err_msg(survey->err, ENOENT, "%s", line);
	survey->err->status = EXIT_NOT_FOUND;
	return -ENOENT;
}

int files_note_command(struct files_survey *survey)
{
	if (survey->dry)
		return 0;
	if (survey->request->paths) {
		survey->files->survey = arena_new(survey->arena, struct files_survey);
		*survey->files->survey = *survey;
	}
	if (!survey->request->quiet)
		files_note_arguments(survey);
	vec_each(path, &survey->relied_on)
		files_note_unseen(survey, *path);
	note_variables(survey);
	note_settings_above(survey);
	return check_program(survey);
}
