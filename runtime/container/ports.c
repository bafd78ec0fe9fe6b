#include "runtime/container/ports.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "spec/net/publish.h"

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

int container_note_chosen(const struct state *state, const uint16_t *chosen, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist done = { 0 };
	struct publish spec;

	vec_each(text, &state->publish) {
		if (strlist_has(&done, *text) || publish_parse(*text, &spec, err) < 0 || spec.host_port)
			continue;
		const char *address =
			arena_printf(&arena, strchr(spec.address, ':') ? "[%s]:" : "%s:", spec.address);

		vec_push(&arena, &done, *text);
		for (unsigned port = spec.port; port < spec.port + spec.count && *chosen; port++)
			TRY(container_note_port(state,
						arena_printf(&arena, "%s%u:%u", *spec.address ? address : "",
							     *chosen++, port),
						err));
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
