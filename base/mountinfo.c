#include "base/mountinfo.h"
#include "base/file.h"

#include <stdlib.h>
#include <sys/sysmacros.h>

#include "base/path.h"
#include "base/text.h"

enum {
	FIELD_DEVICE = 2,
	FIELD_ROOT,
	FIELD_PATH,
	TABLE_MAX = 64 << 20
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

static dev_t read_device(const char *text)
{
	char *colon;
	unsigned major = (unsigned)strtoul(text, &colon, 10);

	return makedev(major, *colon ? (unsigned)strtoul(colon + 1, NULL, 10) : 0);
}

/* A line is "ID PARENT DEVICE ROOT PATH ... - TYPE SOURCE OPTIONS". */
struct host_mounts mountinfo_parse(struct arena *arena, const char *text)
{
	struct host_mounts mounts = { 0 };

	for (char *rest = arena_strdup(arena, text); rest;) {
		char *line = strsep(&rest, "\n"), *fields[FIELD_PATH + 1];

		array_each(field, fields)
			*field = strsep(&line, " ");
		char *type = line ? strstr(line, " - ") : NULL;

		if (!type || fields[FIELD_PATH][0] != '/')
			continue;
		const char *options = strrchr(type, ' ') + 1;

		type += strlen(" - ");
		vec_push(arena, &mounts,
			 { read_device(fields[FIELD_DEVICE]), unescape(fields[FIELD_ROOT]),
			   unescape(fields[FIELD_PATH]), strsep(&type, " "), options });
	}
	return mounts;
}

int mountinfo_read(struct arena *arena, struct host_mounts *mounts, struct err *err)
{
	struct bytes table;

	TRY(file_read(arena, AT_FDCWD, "/proc/self/mountinfo", TABLE_MAX, &table, err));
	*mounts = mountinfo_parse(arena, table.data);
	return 0;
}

static const struct host_mount *holder_of(const struct host_mounts *mounts, const char *path)
{
	const struct host_mount *best = NULL;

	vec_each(mount, mounts)
		if (path_within(path, mount->path) && (!best || strlen(mount->path) >= strlen(best->path)))
			best = mount;
	return best;
}

const char *mountinfo_type(const struct host_mounts *mounts, const char *path)
{
	const struct host_mount *holder = holder_of(mounts, path);

	return holder ? holder->type : "";
}

const struct host_mount *mountinfo_below(const struct host_mounts *mounts, const char *path)
{
	vec_each(mount, mounts)
		if (path_within(mount->path, path) && !streq(mount->path, path))
			return mount;
	return NULL;
}

/* PATH, which is within FROM, at the same place within TO. */
static const char *moved(struct arena *arena, const char *path, const char *from, const char *to)
{
	return path_absolute(arena, "/", path_join(arena, to, path + strlen(from)));
}

struct strlist mountinfo_aliases(struct arena *arena, const struct host_mounts *mounts, const char *path)
{
	const struct host_mount *holder = holder_of(mounts, path);
	const char *inner = NULL;
	struct strlist aliases = { 0 };

	vec_each(other, mounts) {
		if (!holder || other == holder || other->device != holder->device)
			continue;
		/* Most mounts of one device show parts of it that have nothing in common. */
		if (!path_within(holder->root, other->root) && !path_within(other->root, holder->root))
			continue;
		inner = inner ? inner : moved(arena, path, holder->path, holder->root);
		const char *alias = path_within(inner, other->root)
					    ? moved(arena, inner, other->root, other->path)
				    : path_within(other->root, inner) ? other->path
								      : NULL;

		if (alias && !path_within(alias, path) && holder_of(mounts, alias) == other)
			vec_push(arena, &aliases, alias);
	}
	return aliases;
}
