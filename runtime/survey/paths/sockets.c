/* The host's Unix sockets. A read-only mount does not stop connect: without Landlock, each one is hidden. */
#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/unread.h"
#include "runtime/sandbox/landlock.h"
#include "runtime/survey/paths/paths.h"
#include "spec/paths/socket_table.h"

enum {
	SOCKET_TABLE_MAX = 256 << 20
};

/* Returns whether PATH is a socket. */
static bool hide_socket(struct files_survey *survey, const char *path)
{
	struct resolved found = files_resolve(survey, path);
	const struct place *place = view_lookup(&survey->files->view, found.path);

	/* Only allow_sockets opens a socket, so this outranks allow_read and allow_write on the same path. */
	struct path_rule rule = { found.path, KIND_SOCKET, EFFECT_HIDE, RANK_POLICY,
				  "built in: a socket of the host" };

	if (found.blocked && !place->sockets && access_shows_host(place->access))
		unread_if_closed(found.path, S_IXUSR);
	if (found.kind != KIND_SOCKET || place->sockets)
		return found.kind == KIND_SOCKET;
	if (access_shows_host(place->access))
		vec_push(survey->arena, &survey->rules, rule);
	files_deny_aliases(survey, found.path, rule);
	return true;
}

/* The table keeps the name that a socket was bound by, and ssh and others then rename theirs. */
static void hide_all_in(struct files_survey *survey, const char *path)
{
	struct resolved folder = files_resolve(survey, path);
	auto_dir DIR *entries =
		access_shows_host(files_access(survey, folder.path)) ? unread_open_folder(path) : NULL;

	for (const struct dirent *entry; (entry = unread_next_entry(entries, path));)
		if (entry->d_type == DT_SOCK || entry->d_type == DT_UNKNOWN)
			hide_socket(survey, path_join(survey->arena, path, entry->d_name));
}

static int hide_listed(struct files_survey *survey)
{
	struct bytes table;

	TRY(file_read(survey->arena, AT_FDCWD, "/proc/self/net/unix", SOCKET_TABLE_MAX, &table, survey->err));
	struct strlist paths = socket_table_paths(survey->arena, table.data);
	const char *searched = "";

	/* Every accepted connection repeats its listener's address. */
	vec_each(path, &paths) {
		if ((path > paths.items && streq(path[0], path[-1])) || hide_socket(survey, *path))
			continue;
		const char *folder = path_parent(survey->arena, *path);

		if (!streq(folder, searched))
			hide_all_in(survey, folder);
		searched = folder;
	}
	return 0;
}

/* Landlock's rules are on files, not names. Outside a writable folder, files_check_grants has said this. */
static void warn_of_absent_grants(struct files_survey *survey)
{
	vec_each(rule, &survey->rules)
		if (rule->effect == EFFECT_SOCKET && rule->kind == KIND_ABSENT &&
		    files_access(survey, rule->path) == ACCESS_WRITE &&
		    !view_lookup(&survey->files->view, rule->path)->sockets)
			vec_push(survey->arena, &survey->files->warnings,
				 arena_printf(survey->arena,
					      "%s: %s does not exist, so it is not granted; start its server "
					      "first, or grant its folder",
					      rule->origin, rule->path));
}

/* Landlock forbids mounts, and other runtimes would not apply it to a bundle on disk. */
int files_survey_sockets(struct files_survey *survey)
{
	survey->files->landlock = !request_may_mount(survey->request) &&
				  streq(survey->facts->bundle_dir, BUNDLE_STAGE) &&
				  landlock_refuses_sockets();
	if (!survey->files->landlock)
		return hide_listed(survey);
	warn_of_absent_grants(survey);
	return 0;
}
