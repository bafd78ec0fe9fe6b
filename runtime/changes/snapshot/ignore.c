#include "runtime/changes/snapshot/ignore.h"

#include "base/text.h"

#include <fnmatch.h>
#include <limits.h>

struct ignore {
	const struct ignore *next;
	size_t folder_len;
	struct strlist parts;
	bool anchored, negated;
};

/* Spaces at the end count only after a backslash. */
static void trim_end(char *line)
{
	size_t len = strlen(line);

	len -= len && line[len - 1] == '\r';
	while (len && line[len - 1] == ' ' && (len < 2 || line[len - 2] != '\\'))
		len--;
	len -= len && line[len - 1] == '/';
	line[len] = '\0';
}

const struct ignore *ignore_add(struct arena *arena, const struct ignore *rules, const char *folder,
				const char *text)
{
	char *rest = arena_strdup(arena, text_after(text, "\xef\xbb\xbf") ?: text);

	for (char *line; (line = strsep(&rest, "\n"));) {
		trim_end(line);
		if (!*line || *line == '#')
			continue;
		struct ignore *rule = arena_new(arena, struct ignore);

		*rule = (struct ignore){ rules, streq(folder, "/") ? 0 : strlen(folder),
					 .anchored = strchr(line, '/'), .negated = *line == '!' };
		line += rule->negated;
		line += *line == '/';
		for (const char *part; (part = strsep(&line, "/"));)
			vec_push(arena, &rule->parts, part);
		rules = rule;
	}
	return rules;
}

static bool name_matches(const char *part, const char *name, size_t len)
{
	char copy[NAME_MAX + 1];

	if (len > NAME_MAX)
		return false;
	*(char *)mempcpy(copy, name, len) = '\0';
	return fnmatch(part, copy, 0) == 0;
}

/* Only the last "**" is ever taken back, so no pattern costs more than its length times the path's. */
static bool path_matches(const char *const *part, const char *path)
{
	const char *const *retry = NULL, *retry_at = NULL;

	while (*path) {
		const char *end = strchrnul(path + 1, '/');

		if (*part && streq(*part, "**")) {
			if (!part[1])
				return true;
			retry = ++part;
			retry_at = path;
		} else if (*part && name_matches(*part, path + 1, (size_t)(end - path - 1))) {
			part++;
			path = end;
		} else if (retry) {
			part = retry;
			path = retry_at = strchrnul(retry_at + 1, '/');
		} else {
			return false;
		}
	}
	return !*part;
}

bool ignore_has_folder(const struct ignore *rules, const char *path)
{
	const char *name = strrchr(path, '/') + 1;

	for (; rules; rules = rules->next)
		if (rules->anchored ? path_matches(rules->parts.items, path + rules->folder_len)
				    : fnmatch(rules->parts.items[0], name, 0) == 0)
			return !rules->negated;
	return false;
}
