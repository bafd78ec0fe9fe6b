#include "runtime/launch/settings_record.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/text.h"

/* Each note follows as its kind, its subject, a NUL, its value and a NUL. */
static const char heading[] = "hedgerow settings record 1\n";

enum {
	RECORD_MAX = 64 << 20
};

struct settings_record settings_record_parse(struct arena *arena, struct bytes text)
{
	struct settings_record record = { 0 };
	const char *at = text_after(text.data, heading), *end = text.data + text.len;

	while (at && at < end && *at) {
		const char *value = at + strlen(at) + 1;

		if (value >= end)
			break;
		vec_push(arena, &record, { (enum note_kind)at[0], at + 1, value });
		at = value + strlen(value) + 1;
	}
	/* One more NUL ends it. */
	return at && at == end - 1 && !*at ? record : (struct settings_record){ 0 };
}

struct bytes settings_record_format(struct arena *arena, const struct settings_record *record)
{
	size_t len = sizeof(heading);

	vec_each(note, record)
		len += strlen(note->subject) + strlen(note->value) + 3;
	char *text = arena_alloc(arena, len + 1), *at = stpcpy(text, heading);

	vec_each(note, record) {
		*at++ = (char)note->kind;
		at = stpcpy(stpcpy(at, note->subject) + 1, note->value) + 1;
	}
	return (struct bytes){ text, len };
}

int settings_record_read(struct arena *arena, int project, const char *name, struct settings_record *record,
			 struct err *err)
{
	struct bytes text;

	TRY(file_read(arena, project, name, RECORD_MAX, &text, err));
	*record = settings_record_parse(arena, text);
	return 0;
}

static int make_stamp(int code, const struct stat *about, struct settings_stamp *stamp)
{
	if (code)
		snprintf(stamp->text, sizeof(stamp->text), "%d", code);
	else
		snprintf(stamp->text, sizeof(stamp->text), "%jx %jx %jx %jx.%lx %jx",
			 (uintmax_t)about->st_dev, (uintmax_t)about->st_ino, (uintmax_t)about->st_size,
			 (uintmax_t)about->st_ctim.tv_sec, about->st_ctim.tv_nsec,
			 (uintmax_t)about->st_mtim.tv_sec);
	return -code;
}

int settings_stamp(const char *path, struct stat *about, struct settings_stamp *stamp)
{
	return make_stamp(stat(path, about) == 0 ? 0 : errno == ENOTDIR ? ENOENT : errno, about, stamp);
}

struct settings_stamp settings_stamp_inside(int home, const char *path)
{
	auto_fd int fd = open_no_links(home, path, O_PATH | O_NOFOLLOW, 0);
	struct settings_stamp stamp;
	struct stat about = { 0 };

	make_stamp(fd < 0 ? -fd : fstat(fd, &about) < 0 ? errno : 0, &about, &stamp);
	return stamp;
}

/* FNV-1a. */
const char *settings_digest(struct arena *arena, struct bytes text)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < text.len; i++)
		hash = (hash ^ (unsigned char)text.data[i]) * 0x100000001b3;
	return arena_printf(arena, "%016" PRIx64, hash);
}
