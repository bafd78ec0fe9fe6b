#include "runtime/state/journal.h"

#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"
#include "base/user.h"
#include "spec/net/percent.h"

static const char *encode(struct arena *arena, const char *text)
{
	char *start = arena_alloc(arena, 3 * strlen(text) + 1), *end = start;

	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		end += sprintf(end, *at <= ' ' || *at == '%' ? "%%%02x" : "%c", *at);
	return start;
}

static const char *decode(char *text)
{
	char *end = text;

	for (const char *at = text; *at; at++, end++) {
		int coded = percent_value(at, strnlen(at, 3));

		*end = (char)(coded < 0 ? *at : coded);
		at += coded < 0 ? 0 : 2;
	}
	*end = '\0';
	return text;
}

struct bytes journal_format(struct arena *arena, const struct journal_entry *entry)
{
	const struct event *event = &entry->event;
	const char *texts[] = { entry->run,    entry->workspace, event->kind,
				event->target, event->reason,	 event->rule };
	struct strlist fields = { 0 };

	array_each(text, texts)
		vec_push(arena, &fields, encode(arena, *text));
	const char *line = arena_printf(arena, "%d %" PRIu64 " %s\n", JOURNAL_VERSION, entry->time_ns,
					strlist_join(arena, &fields, " "));

	return (struct bytes){ line, strlen(line) };
}

static bool parse_line(char *line, struct journal_entry *entry)
{
	struct event *event = &entry->event;
	const char *version, *time;
	const char **texts[] = { &version,     &time,	       &entry->run,    &entry->workspace,
				 &event->kind, &event->target, &event->reason, &event->rule };
	uint64_t number;

	array_each(text, texts) {
		if (!line)
			return false;
		**text = decode(strsep(&line, " "));
	}
	return !line && parse_uint(version, UINT64_MAX, &number) && number == JOURNAL_VERSION &&
	       parse_uint(time, UINT64_MAX, &entry->time_ns);
}

bool journal_parse(struct arena *arena, struct bytes *rest, struct journal_entry *entry)
{
	for (const char *end; rest->len && (end = memchr(rest->data, '\n', rest->len));) {
		size_t len = (size_t)(end - rest->data);
		char *line = arena_copy(arena, rest->data, len);

		*rest = (struct bytes){ end + 1, rest->len - len - 1 };
		if (parse_line(line, entry))
			return true;
	}
	return false;
}

int journal_open(struct err *err)
{
	auto_fd int data = user_dir_open(USER_DIR_DATA, err);

	TRY(data);
	TRY(dir_create(data, "events", 0700, err));
	int dir = openat(data, "events", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return dir < 0 ? err_set(err, errno, "open the folder of events") : dir;
}

static bool is_full(int dir)
{
	struct stat about;

	return fstatat(dir, JOURNAL_FILE, &about, 0) == 0 && about.st_size > JOURNAL_BYTES_MAX;
}

int journal_append(const struct journal_entry *entry, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct bytes line = journal_format(&arena, entry);
	auto_fd int dir = journal_open(err);

	TRY(dir);
	if (is_full(dir) && flock(dir, LOCK_EX | LOCK_NB) == 0 && is_full(dir))
		renameat(dir, JOURNAL_FILE, dir, JOURNAL_OLD_FILE);
	auto_fd int file = openat(dir, JOURNAL_FILE, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	int r = file < 0 ? -errno : fd_write_all(file, line.data, line.len);

	return r < 0 ? err_set(err, -r, "write to the log of events") : 0;
}
