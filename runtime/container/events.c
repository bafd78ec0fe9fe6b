#include "runtime/container/events.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/state/codec.h"
#include "spec/doc/json.h"

const char *events_path(struct arena *arena)
{
	return path_join(arena, user_dir_path(arena, USER_DIR_DATA), "container-events");
}

static struct bytes event_line(struct arena *arena, const struct state *state, const char *what,
			       const char *health)
{
	struct state about = { .id = state->id,
			       .name = state->name,
			       .image = state->image,
			       .labels = state->labels,
			       .created_ns = state_now(),
			       .exit_code = { streq(what, "died"), state->exit_code.value } };
	struct doc *map = state_to_doc(arena, &about);

	doc_add_string(arena, map, "event", what);
	if (health)
		doc_add_string(arena, map, "health", health);
	return json_format(arena, map, false);
}

void events_post(const struct state *state, const char *what, const char *health)
{
	auto_arena struct arena arena = { 0 };
	struct stat opened, named;

	if (!state->image && !state->detached)
		return;
	const char *path = events_path(&arena);
	struct bytes line = event_line(&arena, state, what, health);
	auto_fd int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (file < 0 || fd_write_all(file, line.data, line.len) < 0 || fstat(file, &opened) < 0)
		return;
	if (opened.st_size > EVENTS_FILE_MAX && flock(file, LOCK_EX | LOCK_NB) == 0 &&
	    stat(path, &named) == 0 && same_file(&opened, &named))
		rename(path, arena_printf(&arena, "%s" EVENTS_OLD, path));
}
