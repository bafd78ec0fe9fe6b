#include "runtime/container/ports.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

enum {
	PORTS_FILE_MAX = 1 << 20
};

int container_note_port(const struct state *state, const char *spec, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int file = open(path_join(&arena, state->path, PORTS_FILE),
				O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	return file < 0 || dprintf(file, "%s\n", spec) < 0
		       ? err_set(err, errno, "list the open port %s", spec)
		       : 0;
}

struct strlist container_ports(struct arena *arena, const struct state *state)
{
	struct strlist ports = strlist_copy(arena, &state->publish);
	struct bytes text;
	struct err ignored;

	if (state->status == STATE_RUNNING &&
	    file_read(arena, AT_FDCWD, path_join(arena, state->path, PORTS_FILE), PORTS_FILE_MAX, &text,
		      &ignored) == 0) {
		struct strlist live = strlist_split(arena, text.data, '\n');

		strlist_extend(arena, &ports, &live);
	}
	return ports;
}
