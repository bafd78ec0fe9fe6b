/* The host's Unix sockets. A read-only mount does not stop connect, so each one in sight is hidden. */
#include <stdlib.h>

#include "base/text.h"
#include "runtime/survey/files.h"

enum {
	SOCKET_TABLE_MAX = 256 << 20
};

static int text_order(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Each line has seven numbers and then the address, if there is one. An abstract address starts with "@". */
static struct strlist bound_paths(struct arena *arena, const char *table)
{
	struct strlist paths = { 0 };

	for (char *rest = arena_strdup(arena, table); rest;) {
		const char *line = strsep(&rest, "\n"), *address = line + strcspn(line, "/@");

		if (*address == '/' && address > line && address[-1] == ' ')
			vec_push(arena, &paths, address);
	}
	if (paths.len)
		qsort(paths.items, paths.len, sizeof(*paths.items), text_order);
	return paths;
}

static void hide_socket(struct files_survey *survey, const char *path)
{
	struct resolved found = resolve_path(&survey->resolver, path);
	const struct place *place = view_lookup(&survey->files->view, found.path);

	/* Only allow_sockets opens a socket, so this outranks allow_read and allow_write on the same path. */
	struct path_rule rule = { found.path, KIND_SOCKET, EFFECT_HIDE, RANK_POLICY,
				  "built in: a socket of the host" };

	if (found.kind != KIND_SOCKET || place->sockets)
		return;
	if (access_shows_host(place->access))
		vec_push(survey->arena, &survey->rules, rule);
	files_hide_aliases(survey, found.path, rule);
}

int files_survey_sockets(struct files_survey *survey)
{
	struct bytes table;

	TRY(file_read(survey->arena, AT_FDCWD, "/proc/self/net/unix", SOCKET_TABLE_MAX, &table, survey->err));
	struct strlist paths = bound_paths(survey->arena, table.data);

	/* Every accepted connection repeats its listener's address. */
	vec_each(path, &paths)
		if (path == paths.items || !streq(path[0], path[-1]))
			hide_socket(survey, *path);
	return 0;
}
