#include "spec/files/mountinfo.h"

#include "base/path.h"
#include "base/text.h"

enum {
	FIELDS_BEFORE_PATH = 4
};

/* The kernel writes a space, tab, newline or backslash as a backslash and three octal digits. */
static char *unescape(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] & 3) << 6 | (in[2] & 7) << 3 | (in[3] & 7));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return text;
}

struct host_mounts mountinfo_parse(struct arena *arena, const char *text)
{
	struct host_mounts mounts = { 0 };

	for (char *rest = arena_strdup(arena, text); rest;) {
		char *line = strsep(&rest, "\n"), *path = NULL;

		for (int field = 0; field <= FIELDS_BEFORE_PATH; field++)
			path = strsep(&line, " ");
		char *type = line ? strstr(line, " - ") : NULL;

		if (!type || !path || path[0] != '/')
			continue;
		type += strlen(" - ");
		vec_push(arena, &mounts, { unescape(path), strsep(&type, " ") });
	}
	return mounts;
}

const char *mountinfo_type(const struct host_mounts *mounts, const char *path)
{
	const struct host_mount *best = NULL;

	vec_each(mount, mounts)
		if (path_within(path, mount->path) && (!best || strlen(mount->path) >= strlen(best->path)))
			best = mount;
	return best ? best->type : "";
}

const struct host_mount *mountinfo_below(const struct host_mounts *mounts, const char *path)
{
	vec_each(mount, mounts)
		if (path_within(mount->path, path) && !streq(mount->path, path))
			return mount;
	return NULL;
}
