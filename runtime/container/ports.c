#include "runtime/container/ports.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "spec/net/publish.h"

enum {
	PORTS_FILE_MAX = 1 << 20
};

int container_note_ports(const struct state *state, const struct published_ports *ports, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int file = -1;

	if (ports->len)
		file = open(path_join(&arena, state->path, PORTS_FILE),
			    O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	vec_each(port, ports) {
		struct endpoint outer = { .address = port->outer.address, .port = port->outer.port };

		if (file < 0 || dprintf(file, "%s:%u\n", endpoint_format(&outer).text, port->inner) < 0)
			return err_set(err, errno, "list the open port %u", port->inner);
	}
	return 0;
}

struct strlist container_ports(struct arena *arena, const struct state *state)
{
	struct strlist ports = { 0 };
	struct publish spec;
	struct bytes text;
	struct err ignored;

	vec_each(given, &state->publish)
		if (publish_parse(*given, &spec, &ignored) == 0 && spec.host_port)
			vec_push(arena, &ports, *given);

	if (state->status == STATE_RUNNING &&
	    file_read(arena, AT_FDCWD, path_join(arena, state->path, PORTS_FILE), PORTS_FILE_MAX, &text,
		      &ignored) == 0) {
		struct strlist live = strlist_split(arena, text.data, '\n');

		strlist_extend(arena, &ports, &live);
	}
	return ports;
}
