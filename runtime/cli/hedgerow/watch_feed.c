#include "runtime/cli/hedgerow/watch_feed.h"

#include <sys/inotify.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/container/store.h"

int watch_find_held(const struct journal_entry *entry, struct stat *about, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct held_list list = { 0 };

	TRY(held_list(&arena, path_join(&arena, records_folder(&arena, entry->workspace), entry->run), &list,
		      err));
	vec_each(held, &list) {
		if (!streq(held->path, entry->event.target))
			continue;
		if (stat(path_join(&arena, held->folder, "about"), about) == 0)
			return 1;
		return errno == ENOENT ? 0 : err_set(err, errno, "look at %s", held->folder);
	}
	return 0;
}

static int read_on(struct arena *arena, const struct watch_feed *feed, struct journal_entries *entries,
		   struct err *err)
{
	struct bytes rest;

	if (feed->file < 0)
		return 0;
	TRY(file_read_fd(arena, feed->file, "the log of events", (size_t)16 * JOURNAL_BYTES_MAX, &rest, err));
	for (struct journal_entry entry; journal_parse(arena, &rest, &entry);)
		if (feed->run ? text_after(entry.run, feed->run) != NULL
			      : *entry.workspace && path_within(feed->folder, entry.workspace))
			vec_push(arena, entries, entry);
	lseek(feed->file, -(off_t)rest.len, SEEK_CUR);
	return 0;
}

int watch_feed_read(struct arena *arena, struct watch_feed *feed, struct journal_entries *fresh,
		    struct err *err)
{
	char news[4096];
	struct stat ours, named;

	while (read(feed->changes, news, sizeof(news)) > 0)
		;
	auto_fd int current = openat(feed->dir, JOURNAL_FILE, O_RDONLY | O_CLOEXEC);

	if (current < 0 && errno != ENOENT)
		return err_set(err, errno, "open the log of events");
	TRY(read_on(arena, feed, fresh, err));
	if (current < 0 ||
	    (fstat(feed->file, &ours) == 0 && fstat(current, &named) == 0 && same_file(&ours, &named)))
		return 0;
	fd_close(&feed->file);
	feed->file = fd_take(&current);
	return read_on(arena, feed, fresh, err);
}

static bool is_live(const struct states *states, const char *run)
{
	vec_each(state, states)
		if (state->status != STATE_STOPPED && strncmp(state->id, run, RECORD_ID_LEN) == 0)
			return true;
	return false;
}

int watch_feed_open(struct arena *arena, struct watch_feed *feed, struct journal_entries *past,
		    struct err *err)
{
	struct journal_entries all = { 0 };
	struct states states;

	TRY(feed->dir = journal_open(err));
	feed->changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (feed->changes < 0 || inotify_add_watch(feed->changes, fd_path(feed->dir).text, IN_MODIFY) < 0) {
		err_set(err, errno, "watch for events");
		return err_remedy(err,
				  "raise the sysctls fs.inotify.max_user_instances and max_user_watches");
	}
	feed->file = openat(feed->dir, JOURNAL_OLD_FILE, O_RDONLY | O_CLOEXEC);
	if (feed->file < 0 && errno != ENOENT)
		return err_set(err, errno, "open the old log of events");
	TRY(watch_feed_read(arena, feed, &all, err));
	TRY(container_list(arena, &states, err));
	/* A change that cannot be read may still be held. */
	vec_each(entry, &all)
		if (feed->run || is_live(&states, entry->run) ||
		    streq(entry->run, all.items[all.len - 1].run) ||
		    (streq(entry->event.kind, EVENT_HELD) &&
		     watch_find_held(entry, &(struct stat){ 0 }, &(struct err){ 0 }) != 0))
			vec_push(arena, past, *entry);
	return 0;
}
