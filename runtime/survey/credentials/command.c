/* Finds a credential's command, which runs on the host, where nothing that a sandbox writes may steer it. */
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/project.h"
#include "runtime/hostfs/resolve.h"
#include "runtime/survey/credentials/credentials.h"
#include "runtime/trust/inputs.h"
#include "spec/env/env.h"
#include "spec/paths/facts.h"

/* A review's writes reach the workspace too, later. */
static bool is_writable(const struct surveyor *surveyor, const char *path)
{
	const struct files_facts *files = surveyor->facts->files;
	const struct place *place = view_lookup(&files->view, path);

	return place->access == ACCESS_WRITE || place->shadowed ||
	       path_within(path, projects_root(surveyor->arena)) ||
	       (!surveyor->facts->image && path_within(path, files->workspace) &&
		!streq(files->workspace, "/"));
}

static bool is_exposed(const struct surveyor *surveyor, const char *path)
{
	struct resolved found = resolve_path(&(struct resolver){ surveyor->arena }, path);

	vec_each(link, &found.links)
		if (is_writable(surveyor, link->key))
			return true;
	return !found.loops && is_writable(surveyor, found.path);
}

/* The items of a list such as PATH, but for those that a sandbox can write, or that depend on the folder. */
static struct strlist safe_folders(const struct surveyor *surveyor, const char *list)
{
	struct strlist all = strlist_split(surveyor->arena, list, ':'), safe = { 0 };

	vec_each(folder, &all)
		if (**folder == '/' && !is_exposed(surveyor, *folder))
			vec_push(surveyor->arena, &safe, *folder);
	return safe;
}

/* Appends the paths in a script, a list or a flag that start at the root or the home. */
static void add_paths(struct arena *arena, const char *home, const char *text, struct strlist *paths)
{
	static const char *const between = " \t\n:=,;'\"<(";
	char *rest;

	for (const char *word = strtok_r(arena_strdup(arena, text), between, &rest); word;
	     word = strtok_r(NULL, between, &rest)) {
		const char *below = text_after(word, "~/") ?: text_after(word, "$HOME/") ?: text_after(word, "${HOME}/");

		word = below ? path_join(arena, home, below) : word;
		if (*word == '/' && word[1] && word[1] != '/' && strlen(word) < PATH_MAX)
			vec_push(arena, paths, word);
	}
}

static bool names_exposed(const struct surveyor *surveyor, const char *text)
{
	struct strlist paths = { 0 };

	add_paths(surveyor->facts->secret_arena, surveyor->facts->home, text, &paths);
	vec_each(path, &paths)
		if (is_exposed(surveyor, *path) || input_may_hold_written(*path))
			return true;
	return false;
}

/* Without the variables, such as PYTHONPATH, that lead to what a sandbox can write or may have written. */
static struct strlist environment(const struct surveyor *surveyor, const struct strlist *path)
{
	struct arena *secret = surveyor->facts->secret_arena;
	struct strlist env = { 0 }, clean = { 0 };

	vec_each(folder, path)
		if (!input_may_hold_written(*folder))
			vec_push(secret, &clean, *folder);
	vec_push(secret, &env,
		 arena_printf(secret, "PATH=%s", clean.len ? strlist_join(secret, &clean, ":") : "/usr/bin"));
	for (const char *const *entry = surveyor->facts->environ; *entry; entry++)
		if (!text_after(*entry, "PATH=") && !text_after(*entry, "PWD=") &&
		    (text_after(*entry, "HOME=") || !names_exposed(surveyor, *entry)))
			vec_push(secret, &env, *entry);
	return env;
}

static const char *find_program(const struct surveyor *surveyor, const struct strlist *path, const char *word)
{
	struct stat about;

	if (strchr(word, '/'))
		return *word == '/' && access(word, F_OK) < 0 && errno == ENOENT ? NULL : word;
	vec_each(folder, path) {
		const char *file = path_join(surveyor->arena, *folder, word);

		if (stat(file, &about) == 0 && S_ISREG(about.st_mode) && access(file, X_OK) == 0)
			return file;
	}
	return NULL;
}

/* A script's first line, or "". */
static const char *interpreter_of(struct arena *arena, const char *program)
{
	auto_fd int fd = open(program, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char start[256] = { 0 };

	if (fd < 0 || read(fd, start, sizeof(start) - 1) < 2 || !text_after(start, "#!"))
		return "";
	return text_trim(arena_copy(arena, start + 2, strcspn(start + 2, "\n")));
}

static int list_files(const struct surveyor *surveyor, const struct strlist *argv, struct strlist *files)
{
	struct strlist paths = { 0 };
	struct stat about;

	vec_each(word, argv) {
		if (**word == '/' || word == argv->items)
			vec_push(surveyor->arena, &paths, *word);
		add_paths(surveyor->arena, surveyor->facts->home, *word, &paths);
	}
	add_paths(surveyor->arena, surveyor->facts->home, interpreter_of(surveyor->arena, argv->items[0]),
		  &paths);
	vec_each(path, &paths) {
		if (**path != '/' || is_exposed(surveyor, *path)) {
			err_msg(surveyor->err, EPERM,
				"a credential's command runs on the host, and a sandbox could write '%.300s'",
				*path);
			return err_remedy(
				surveyor->err,
				"name a program and files outside the workspace, by their full paths");
		}
		if (stat(*path, &about) == 0 && S_ISREG(about.st_mode) && !strlist_has(files, *path))
			vec_push(surveyor->arena, files, *path);
	}
	return 0;
}

int intercept_survey_command(const struct surveyor *surveyor, const struct credential *credential,
			     struct host_command *command)
{
	struct strlist path =
		safe_folders(surveyor, env_launcher_value(surveyor->facts, "PATH") ?: "/usr/bin:/bin");
	struct strlist argv = { 0 };

	vec_each(word, &credential->command)
		vec_push(surveyor->arena, &argv,
			 text_after(*word, "~/")
				 ? path_join(surveyor->arena, surveyor->facts->home, *word + 2)
				 : *word);
	if (!argv.items)
		return 0;
	argv.items[0] = find_program(surveyor, &path, argv.items[0]);
	if (!argv.items[0] && (credential->optional || surveyor->dry))
		return 0;
	if (!argv.items[0]) {
		err_msg(surveyor->err, ENOENT,
			"the command of the credential %s, '%s', is not installed outside the workspace",
			credential->env, credential->command.items[0]);
		return err_remedy(surveyor->err, "install it, or mark the credential 'optional: true'");
	}
	*command = (struct host_command){ credential->env, argv, environment(surveyor, &path) };
	return list_files(surveyor, &argv, &command->files);
}
