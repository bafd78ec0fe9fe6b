#include <search.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/resolve.h"
#include "runtime/launch/settings_helper/helper.h"

static int note_order(const void *left, const void *right)
{
	const struct settings_note *a = left, *b = right;

	return (int)a->kind - (int)b->kind ?: strcmp(a->subject, b->subject);
}

static const char *noted(const struct host *host, enum note_kind kind, const char *subject)
{
	struct settings_note **found =
		tfind(&(struct settings_note){ kind, subject }, &host->index, note_order);

	return found ? (*found)->value : NULL;
}

static void note(struct host *host, enum note_kind kind, const char *subject, const char *value)
{
	struct settings_note *new = arena_new(host->arena, struct settings_note);

	*new = (struct settings_note){ kind, arena_strdup(host->arena, subject),
				       arena_strdup(host->arena, value) };
	vec_push(host->arena, &host->notes, *new);
	if (!tsearch(new, &host->index, note_order))
		abort();
}

static void leave(void *note)
{
	(void)note;
}

void host_close(struct host *host)
{
	tdestroy(host->index, leave);
}

static bool may_look(struct host *host, const char *subject)
{
	if (!host->err.code &&
	    (++host->looks > SETTINGS_FACTS_MAX * host->scale || strlen(subject) >= MSG_BODY_MAX)) {
		err_msg(&host->err, E2BIG, "it names too many files or variables, or one of %d bytes or more",
			MSG_BODY_MAX);
	}
	return !host->err.code;
}

static int ask_launcher(struct host *host, enum note_kind kind, const char *subject)
{
	const char *question = arena_printf(host->arena, "%c%s", kind, subject);
	auto_msg struct msg answer = { 0 };

	TRY(msg_tell(SETTINGS_FD_CHANNEL, "the launcher", MSG_SETTINGS_ASK, question, strlen(question), -1,
		     &host->err));
	TRY(msg_expect(SETTINGS_FD_CHANNEL, "the launcher", MSG_SETTINGS_ANSWER, &answer, &host->err));
	note(host, kind, subject, answer.body);
	return 0;
}

int host_ask(struct host *host, enum note_kind kind, const char *subject)
{
	if (!may_look(host, subject) ||
	    (!noted(host, kind, subject) && ask_launcher(host, kind, subject) < 0))
		return kind == NOTE_ACCESS ? SETTINGS_DENIED : SETTINGS_UNSET;
	return noted(host, kind, subject)[0] - '0';
}

/* A second change within one tick of the file system's clock would leave the stamp as it is. */
static bool is_fresh(const struct host *host, struct timespec changed)
{
	if (changed.tv_sec > host->began.tv_sec + 2)
		return false;
	if (!changed.tv_nsec)
		return changed.tv_sec + 2 > host->began.tv_sec;
	return changed.tv_sec > host->began.tv_sec ||
	       (changed.tv_sec == host->began.tv_sec && changed.tv_nsec >= host->began.tv_nsec);
}

int host_stamp(struct host *host, const char *path, struct stat *about)
{
	struct settings_stamp stamp, unused;
	int r = may_look(host, path) ? settings_stamp(path, about, &stamp) : -E2BIG;

	/* One absent folder stands for all that would be in it. */
	while (r == -ENOENT && settings_stamp(path_parent(host->arena, path), about, &unused) == -ENOENT)
		path = path_parent(host->arena, path);
	if (!host->err.code && !noted(host, NOTE_STAMP, path))
		note(host, NOTE_STAMP, path, stamp.text);
	host->unsettled |= r == 0 && !S_ISCHR(about->st_mode) && is_fresh(host, about->st_ctim);
	return r;
}

static enum settings_access weigh(struct host *host, const char *path, struct finding *found)
{
	enum settings_access access = (enum settings_access)host_ask(host, NOTE_ACCESS, path);

	found->denied |= access == SETTINGS_DENIED;
	found->shown &= access == SETTINGS_SHOWN || access == SETTINGS_WRITABLE;
	found->steered |= access == SETTINGS_WRITABLE;
	return access;
}

struct finding host_find(struct host *host, const char *path)
{
	struct finding found = { .shown = true };

	if ((found.error = host_stamp(host, path, &found.about)) == -ENOENT)
		return found;
	struct resolved resolved = resolve_path(&(struct resolver){ .arena = host->arena }, path);

	found.real = resolved.path;
	weigh(host, path_absolute(host->arena, "/", path), &found);
	vec_each(link, &resolved.links)
		weigh(host, link->key, &found);
	enum settings_access access = weigh(host, found.real, &found);

	found.writable = access == SETTINGS_WRITABLE;
	found.in_sight = found.writable || access == SETTINGS_SHOWN;
	if (streq(found.real, "/dev/null"))
		found.error = -ENOENT;
	return found;
}

/* The cause may pass without a change to the stamp. */
static int unreadable(struct host *host, int code, const char *path, struct err *err)
{
	host->unsettled = true;
	return err_set(err, code, "read %s", path);
}

int host_read(struct host *host, const char *path, const struct finding *found, struct bytes *text,
	      struct err *err)
{
	if (!found->error && !S_ISREG(found->about.st_mode))
		return err_msg(err, EINVAL, "%s is not a regular file", path);
	auto_fd int fd =
		found->error ?: open_no_links(AT_FDCWD, found->real, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	if (fd < 0)
		return unreadable(host, -fd, path, err);
	int r = file_read_fd(host->arena, fd, path, (size_t)SETTINGS_FILE_MAX * host->scale, text, err);

	return r < 0 && r != -EFBIG ? unreadable(host, -r, path, err) : r;
}

int host_list(struct host *host, const char *path, const struct finding *found, struct strlist *names,
	      struct err *err)
{
	auto_fd int folder = open_no_links(AT_FDCWD, found->real, O_PATH | O_DIRECTORY, 0);
	int r = folder;

	if (folder >= 0)
		dir_each(entry, folder, ".", 0, r)
			vec_push(host->arena, names, arena_strdup(host->arena, entry.name));
	strlist_sort(names);
	return r < 0 ? unreadable(host, -r, path, err) : 0;
}
