#include "base/path.h"

#include "base/text.h"

char *path_join(struct arena *arena, const char *dir, const char *name)
{
	name += strspn(name, "/");
	char *path = arena_alloc(arena, strlen(dir) + strlen(name) + 2), *end = stpcpy(path, dir);

	if (end == path || end[-1] != '/')
		*end++ = '/';
	stpcpy(end, name);
	return path;
}

const char *path_from(struct arena *arena, const char *base, const char *path)
{
	return path[0] == '/' ? path : path_join(arena, base, path);
}

char *path_absolute(struct arena *arena, const char *base, const char *path)
{
	char *rest = path_join(arena, path[0] == '/' ? "/" : base, path);
	char *clean = arena_alloc(arena, strlen(rest) + 2), *end = clean;

	while (rest) {
		const char *part = strsep(&rest, "/");

		if (streq(part, "..")) {
			while (end > clean && *--end != '/')
				continue;
		} else if (*part && !streq(part, ".")) {
			*end++ = '/';
			end = stpcpy(end, part);
		}
	}
	if (end == clean)
		*end++ = '/';
	*end = '\0';
	return clean;
}

char *path_parent(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash > path ? arena_copy(arena, path, (size_t)(slash - path))
				     : arena_strdup(arena, "/");
}

bool path_within(const char *path, const char *dir)
{
	size_t len = 0;

	/* A start asks this thousands of times, and most answers are clear after a byte or two. */
	for (; dir[len]; len++)
		if (dir[len] != path[len])
			return false;
	return !path[len] || path[len] == '/' || (len == 1 && dir[0] == '/');
}

const char *path_move(struct arena *arena, const char *path, const char *from, const char *to)
{
	if (streq(from, to))
		return path;
	return streq(path, from) ? to : path_join(arena, to, path + strlen(from));
}
