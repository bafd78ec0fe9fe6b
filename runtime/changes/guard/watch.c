/* Which protected paths may have changed. */
#include <limits.h>
#include <strings.h>
#include <sys/inotify.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/changes/guard/internal.h"

enum {
	FOLDER_EVENTS = IN_CREATE | IN_DELETE | IN_MOVE | IN_CLOSE_WRITE | IN_ONLYDIR | IN_MASK_ADD,
	FILE_EVENTS = IN_OPEN | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_MASK_ADD,
	LATER_WATCHES_MAX = 4000, /* folders made and renamed in a loop must not use up the user's watches */
	READS_MAX = 256,
};

struct name {
	const char *text;
	struct watched *watched;
};

struct inner_watch {
	int number;
	struct watched *watched; /* or NULL */
};

struct watch {
	int fd, last, limit;
	bool sorted;
	VEC(struct name) names; /* sorted without regard to case, as some file systems have none */
	VEC(struct inner_watch) inner;
};

static int name_order(const void *left, const void *right)
{
	return strcasecmp(((const struct name *)left)->text, ((const struct name *)right)->text);
}

static void note_unlink(struct watched *watched, const struct inotify_event *event)
{
	if (event->mask & IN_DELETE)
		vec_each(file, &watched->base.files)
			file->unlinked |= streq(
				strrchr(*file->name ? file->name : watched->plan.path, '/') + 1, event->name);
}

static void count_name(struct guard *guard, const struct inotify_event *event)
{
	struct watch *watch = guard->watch;
	const struct name key = { event->name }, *first = watch->names.items, *end = first + watch->names.len;

	if (first && !watch->sorted)
		qsort(watch->names.items, watch->names.len, sizeof(key), name_order);
	watch->sorted = true;
	const struct name *name =
		first ? bsearch(&key, first, watch->names.len, sizeof(key), name_order) : NULL;

	while (name && name > first && name_order(name - 1, &key) == 0)
		name--;
	for (; name && name < end && name_order(name, &key) == 0; name++) {
		name->watched->events++;
		note_unlink(name->watched, event);
	}
}

static void look_soon(struct guard *guard)
{
	guard->look_ms = guard->look_ms ?: now_ms() + QUIET_MS;
}

static void count_all(struct guard *guard)
{
	vec_each(watched, &guard->watched)
		(*watched)->events = EVENTS_UNKNOWN;
	guard->marks_ms = now_ms();
	guard->look_ms = guard->look_ms ?: now_ms() + PATIENCE_MS;
}

/* Returns the watch's number, or a negative errno. */
static int add(struct watch *watch, const char *path, uint32_t events)
{
	int number = watch->fd < 0 ? -1 : inotify_add_watch(watch->fd, path, events), code = errno;

	if (number > watch->last)
		watch->last = number;
	if (number > watch->limit || (number < 0 && (code == ENOSPC || code == ENOMEM)))
		fd_close(&watch->fd);
	return number < 0 ? err_negative(code) : number;
}

/* Returns whether there may be more below. */
static bool watch_folder(struct guard *guard, const char *folder)
{
	int r = add(guard->watch, folder,
		    FOLDER_EVENTS | IN_DONT_FOLLOW | (guard->plan->nested ? IN_MODIFY : 0));

	if (r == -EACCES && is_writable(guard, folder))
		fd_close(&guard->watch->fd);
	/* A folder above the user's own may be searchable, yet not readable. */
	return guard->watch->fd >= 0 && (r >= 0 || r == -EACCES);
}

/* The folders that lead to DONE have just been watched. */
static void watch_folders(struct guard *guard, const struct watched_path *path,
			  const struct watched_path *done)
{
	auto_free char *folder = strdup(path->path);
	char *slash = folder ? strchr(folder + strlen(path->top), '/') : NULL;

	if (streq(path->top, "/") && !(done && streq(done->top, "/")))
		watch_folder(guard, "/");
	for (; slash && guard->watch->fd >= 0; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		bool known = done && path_within(folder, done->top) && path_within(done->path, folder) &&
			     !streq(done->path, folder);

		if (!known && !watch_folder(guard, folder))
			return;
		*slash = '/';
	}
}

static void add_names(struct guard *guard, struct watched *watched)
{
	char *rest = arena_strdup(&guard->arena, watched->plan.path + strlen(watched->plan.top));

	for (const char *name; (name = strsep(&rest, "/"));)
		if (*name)
			vec_push(&guard->arena, &guard->watch->names, { name, watched });
	guard->watch->sorted = false;
}

void watch_way(struct guard *guard, struct watched *watched, bool new)
{
	if (new)
		add_names(guard, watched);
	watch_folders(guard, &watched->plan, NULL);
}

void watch_also(struct guard *guard, struct watched *watched, int fd, bool folder)
{
	struct watch *watch = guard->watch;
	int last = watch->last;
	int number = guard->ended ? -1
				  : add(watch, fd_path(fd).text,
					folder ? FOLDER_EVENTS | IN_MODIFY | IN_ATTRIB : FILE_EVENTS);

	for (size_t i = 0; number > 0 && number <= last && i < watch->inner.len; i++)
		if (watch->inner.items[i].number == number && watch->inner.items[i].watched == watched)
			return;
	if (number > 0)
		vec_push(&guard->arena, &watch->inner, { number, watched });
}

void watch_index(struct guard *guard, const char *path)
{
	if (!guard->ended)
		watch_folder(guard, path);
}

void watch_open(struct guard *guard)
{
	const struct watched_path *done = NULL;

	guard->watch = arena_new(&guard->arena, struct watch);
	*guard->watch = (struct watch){ inotify_init1(IN_NONBLOCK | IN_CLOEXEC), 0, INT_MAX };
	vec_each(watched, &guard->watched) {
		add_names(guard, *watched);
		watch_folders(guard, &(*watched)->plan, done);
		done = &(*watched)->plan;
	}
	guard->watch->limit = guard->watch->last + LATER_WATCHES_MAX;
}

int watch_fd(const struct guard *guard)
{
	return guard->watch->fd;
}

static void count_inner(struct guard *guard, const struct inotify_event *event)
{
	struct watch *watch = guard->watch;
	size_t kept = 0;

	vec_each(inner, &watch->inner) {
		if (inner->number != event->wd || !(event->mask & IN_IGNORED))
			watch->inner.items[kept++] = *inner;
		if (inner->number != event->wd || event->mask & IN_IGNORED)
			continue;
		if (!inner->watched)
			look_soon(guard);
		else if (event->mask & IN_OPEN)
			inner->watched->opened = true;
		else
			inner->watched->due_ms = now_ms();
		if (inner->watched)
			note_unlink(inner->watched, event);
	}
	watch->inner.len = kept;
}

static void count_event(struct guard *guard, const struct inotify_event *event)
{
	if (event->mask & IN_Q_OVERFLOW)
		count_all(guard);
	count_inner(guard, event);
	if (!event->len)
		return;
	/* An inner watch may have asked for these, for another path's sake. */
	if (!(event->mask & IN_ATTRIB))
		count_name(guard, event);
	if (streq(event->name, "index"))
		guard->marks_ms = now_ms();
	if (event->mask & IN_DELETE && streq(event->name, "index.lock"))
		in_tree_explain(guard);
	if (streq(event->name, ".git") || streq(event->name, "worktrees") || streq(event->name, "modules"))
		look_soon(guard);
}

void watch_collect(struct guard *guard)
{
	_Alignas(struct inotify_event) char bytes[4096];

	for (int reads = 0; guard->watch->fd >= 0 && reads < READS_MAX; reads++) {
		ssize_t len = read(guard->watch->fd, bytes, sizeof(bytes));

		if (len <= 0)
			return;
		for (const char *at = bytes; at < bytes + len;) {
			const struct inotify_event *event = (const void *)at;

			count_event(guard, event);
			at += sizeof(*event) + event->len;
		}
	}
	count_all(guard);
}
