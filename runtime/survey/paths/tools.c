/*
 * The programs that the user's shell would find: the folders on PATH, where their links lead, and the
 * installations that they belong to. All is shown read-only.
 */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/unread.h"
#include "runtime/survey/paths/paths.h"
#include "spec/env/env.h"

enum {
	INTERPRETERS_MAX = 4,
	SCRIPT_LINE_MAX = 256
};

struct tools {
	struct files_survey *survey;
	struct strlist shown;  /* folders, since the view was last updated */
	struct strlist judged; /* folders that may have been installations */
};

static bool is_named(const char *path, const char *const *names)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

	while (*names && !streq(name, *names))
		names++;
	return *names;
}

#define IS_NAMED(path, ...) is_named(path, (const char *const[]){ __VA_ARGS__, NULL })

static bool in_sight(const struct tools *tools, const char *path)
{
	vec_each(folder, &tools->shown)
		if (path_within(path, *folder))
			return true;
	return access_shows_host(files_access(tools->survey, path));
}

static void show(struct tools *tools, const char *path, const char *origin)
{
	if (!in_sight(tools, path) && files_show_tool(tools->survey, path, origin))
		vec_push(tools->survey->arena, &tools->shown, path);
}

enum layout {
	HAS_LIBRARIES = 1,
	IS_PROJECT = 2
};

static unsigned layout_of(const char *folder)
{
	unsigned layout = 0;
	int r;

	dir_each(entry, AT_FDCWD, folder, O_NOFOLLOW, r) {
		if (text_after(entry.name, "lib") || IS_NAMED(entry.name, "versions", "installs"))
			layout |= HAS_LIBRARIES;
		if (text_after(entry.name, ".env") ||
		    IS_NAMED(entry.name, ".git", ".hg", ".jj", "Cargo.toml", "Gemfile", "go.mod",
			     "package.json", "pom.xml", "pyproject.toml"))
			layout |= IS_PROJECT;
	}
	return r < 0 ? unread_note(-r, folder), 0 : layout;
}

/* FOLDER holds programs. Of a project, only what they are likely to load is shown. */
static void show_installation(struct tools *tools, const char *folder, const char *origin)
{
	static const char *const parts[] = { "lib", "libexec", "node_modules" };
	struct arena *arena = tools->survey->arena;
	const char *modules = strstr(folder, "/node_modules/");
	bool inner = IS_NAMED(folder, "bin", "sbin", "libexec", "shims", "condabin");
	const char *top =
		modules ? arena_copy(arena, folder, (size_t)(modules - folder) + strlen("/node_modules"))
		: inner ? path_parent(arena, folder)
			: folder;

	if (!in_sight(tools, top) && !strlist_has(&tools->judged, top) &&
	    !files_too_wide(tools->survey, top)) {
		unsigned layout = modules ? HAS_LIBRARIES : layout_of(top);

		vec_push(arena, &tools->judged, top);
		/* Version managers are git clones. */
		if (layout == HAS_LIBRARIES || (layout & HAS_LIBRARIES && IS_NAMED(folder, "shims")))
			show(tools, top, origin);
		for (size_t i = 0; inner && layout & IS_PROJECT && i < ARRAY_LEN(parts); i++)
			show(tools, path_join(arena, top, parts[i]), origin);
	}
	if (inner)
		show(tools, folder, origin);
}

static bool is_program(const char *path)
{
	struct stat about;

	return stat(path, &about) == 0 && S_ISREG(about.st_mode) && about.st_mode & 0111;
}

/* Returns the link-free path of the program at PATH, if that is one and may be shown. */
static const char *show_program(struct tools *tools, const char *path, const char *origin)
{
	struct files_survey *survey = tools->survey;
	struct resolved found = files_resolve(survey, path);
	bool whole = in_sight(tools, found.path);

	vec_each(link, &found.links)
		whole &= in_sight(tools, link->key);
	if (found.kind != KIND_FILE)
		return NULL;
	if (whole)
		return found.path;
	if (!is_program(found.path) || !files_show_tool(survey, path, origin))
		return NULL;
	show_installation(tools, path_parent(survey->arena, found.path), origin);
	return found.path;
}

/* A link to a neighbour leads nowhere that the neighbour does not. */
static bool leads_away(const struct dir_entry *entry)
{
	char target[PATH_MAX];
	ssize_t len = entry->type == DT_LNK || entry->type == DT_UNKNOWN
			      ? readlinkat(entry->folder, entry->name, target, sizeof(target))
			      : -1;

	return len > 0 && memchr(target, '/', (size_t)len);
}

static void follow_links(struct tools *tools, const char *folder)
{
	struct files_survey *survey = tools->survey;
	struct path_rule hidden = { .effect = EFFECT_HIDE, .origin = "built in: in a folder on PATH" };
	int r;

	dir_each(entry, AT_FDCWD, folder, O_NOFOLLOW, r) {
		if (text_after(entry.name, ".env") || streq(entry.name, ".git")) {
			if (!access_shows_host(files_access(survey, folder)))
				files_add(survey, path_join(survey->arena, folder, entry.name), hidden);
		} else if (leads_away(&entry)) {
			show_program(tools, path_join(survey->arena, folder, entry.name),
				     "built in: a link on PATH leads there");
		}
	}
	if (r < 0)
		unread_note(-r, folder);
}

/* The system's links stay within the system, and number thousands. WSL lists Windows' folders, slowly. */
static bool may_link_away(const struct files_survey *survey, const char *folder)
{
	const struct place *place = view_lookup(&survey->files->view, folder);

	return place->access != ACCESS_WRITE && !path_within(folder, survey->files->workspace) &&
	       (!place->rule->system || path_within(folder, "/usr/local")) &&
	       !streq(mountinfo_type(&survey->mounts, folder), "9p");
}

static bool holds_program(struct arena *arena, const char *folder)
{
	int r;

	dir_each(entry, AT_FDCWD, folder, O_NOFOLLOW, r)
		if (is_program(path_join(arena, folder, entry.name)))
			return true;
	return false;
}

/* Returns the link-free path of the folder on PATH, if it is to be shown. */
static const char *show_folder(struct tools *tools, const char *folder)
{
	struct files_survey *survey = tools->survey;
	struct resolved found = files_resolve(survey, folder);

	if (found.kind != KIND_FOLDER || found.blocked)
		return NULL;
	if (in_sight(tools, found.path) && !found.links.len)
		return found.path;
	if (found.links.len && !in_sight(tools, found.path) && !holds_program(survey->arena, found.path))
		return NULL;
	if (!files_show_tool(survey, folder, "built in: a folder on PATH"))
		return NULL;
	show_installation(tools, found.path, "built in: the installation of a folder on PATH");
	vec_push(survey->arena, &tools->shown, found.path);
	return found.path;
}

static const char *interpreter_of(struct arena *arena, const char *script)
{
	auto_fd int fd = open(script, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char *line = arena_alloc(arena, SCRIPT_LINE_MAX + 1);

	if (fd < 0 || read(fd, line, SCRIPT_LINE_MAX) < 0 || !text_after(line, "#!"))
		return NULL;
	line += 2 + strspn(line + 2, " \t");
	return *line == '/' ? strsep(&line, " \t\r\n") : NULL;
}

/* An earlier command may have written a script in the project, so its first line opens nothing. */
static void show_command(struct tools *tools, const char *path)
{
	struct files_survey *survey = tools->survey;

	for (int depth = 0; path && depth <= INTERPRETERS_MAX; depth++) {
		const char *real = show_program(tools, path, "built in: the command");

		if (!real || files_may_be_planted(survey, real) ||
		    view_lookup(&survey->files->view, real)->rule->system)
			return;
		path = interpreter_of(survey->arena, real);
		if (path && files_leaves_other_project(survey, real, files_resolve(survey, path).path))
			return;
	}
}

static const char *find_command(struct files_survey *survey, const struct strlist *folders)
{
	const struct request *request = survey->request;
	const char *name = request->command.len ? request->command.items[0] : "";
	const char *cwd = path_from(survey->arena, survey->facts->cwd, request->podman.workdir ?: ".");

	if (strchr(name, '/'))
		return path_from(survey->arena, cwd, name);
	vec_each(folder, folders) {
		const char *path = path_join(survey->arena, path_from(survey->arena, cwd, *folder), name);

		if (*name && is_program(path))
			return path;
	}
	return NULL;
}

/* The PATH that the user gives the command, or else the launcher's. */
static const char *search_path(const struct files_survey *survey)
{
	return pairlist_get(&survey->facts->env->given, "PATH")
		       ?: pairlist_get(&survey->request->policy.env.set, "PATH") ?: getenv("PATH") ?: "";
}

int files_survey_tools(struct files_survey *survey)
{
	struct tools tools = { survey };
	struct strlist folders = strlist_split(survey->arena, search_path(survey), ':'), real = { 0 };

	vec_each(folder, &folders) {
		const char *path = **folder == '/' ? show_folder(&tools, *folder) : NULL;

		if (path && !strlist_has(&real, path) && may_link_away(survey, path))
			vec_push(survey->arena, &real, path);
	}
	vec_each(folder, &real)
		follow_links(&tools, *folder);
	survey->files->program = find_command(survey, &folders);
	show_command(&tools, survey->files->program);
	return 0;
}
