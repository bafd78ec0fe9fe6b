#include "spec/paths/socket_table.h"

#include <stdlib.h>
#include <sys/un.h>

#include "base/text.h"

static bool starts_record(const char *line)
{
	size_t digits = strspn(line, "0123456789abcdef");

	return digits >= 8 && line[digits] == ':';
}

/*
 * The kernel does not escape a line break, so ADDRESS may end at any within its greatest length. What looks
 * like the next record is taken for one, unless it could hold part of a folder's name.
 */
static void add_readings(struct arena *arena, const char *address, struct strlist *paths)
{
	size_t first = strcspn(address, "\n"), len = first;

	vec_push(arena, paths, arena_copy(arena, address, len));
	while (address[len] && address[len + 1]) {
		const char *line = address + len + 1;

		len += 1 + strcspn(line, "\n");
		if (len > sizeof((struct sockaddr_un){ 0 }.sun_path))
			return;
		if (!starts_record(line) || memchr(address + first, '/', len - first))
			vec_push(arena, paths, arena_copy(arena, address, len));
	}
}

/* Each line has seven numbers and then the address, if there is one. An abstract address starts with "@". */
struct strlist socket_table_paths(struct arena *arena, const char *table)
{
	struct strlist paths = { 0 };

	for (const char *line = table; line; line = text_after(strchrnul(line, '\n'), "\n")) {
		const char *address = line + strcspn(line, "/@\n");

		if (*address == '/' && address > line && address[-1] == ' ')
			add_readings(arena, address, &paths);
	}
	strlist_sort(&paths);
	return paths;
}
