#include "runtime/changes/guard/watch.h"

#include <limits.h>
#include <strings.h>
#include <sys/inotify.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"

enum {
	WATCHED_EVENTS = IN_CREATE | IN_DELETE | IN_MOVE | IN_CLOSE_WRITE | IN_ONLYDIR | IN_DONT_FOLLOW,
	LATER_WATCHES_MAX = 1000, /* folders made and renamed in a loop must not use up the user's watches */
	READS_MAX = 256,
};

struct name {
	const char *text;
	size_t index;
};

struct changes {
	struct arena arena;
	const struct guard_plan *plan;
	struct watched *watched;
	int fd, last_watch, watch_limit;
	VEC(struct name) names; /* sorted without regard to case, as some file systems have none */
};

static int name_order(const void *left, const void *right)
{
	return strcasecmp(((const struct name *)left)->text, ((const struct name *)right)->text);
}

static void index_names(struct changes *changes)
{
	vec_each(path, &changes->plan->paths) {
		char *rest = arena_strdup(&changes->arena, path->path + strlen(path->top));

		for (const char *name; (name = strsep(&rest, "/"));)
			if (*name)
				vec_push(&changes->arena, &changes->names,
					 { name, (size_t)(path - changes->plan->paths.items) });
	}
	if (changes->names.len)
		qsort(changes->names.items, changes->names.len, sizeof(struct name), name_order);
}

static void count_name(struct changes *changes, const char *text)
{
	const struct name key = { text }, *first = changes->names.items, *end = first + changes->names.len;
	const struct name *name =
		first ? bsearch(&key, first, changes->names.len, sizeof(key), name_order) : NULL;

	while (name && name > first && name_order(name - 1, &key) == 0)
		name--;
	for (; name && name < end && name_order(name, &key) == 0; name++)
		changes->watched[name->index].events++;
}

static void count_all(struct changes *changes)
{
	for (size_t i = 0; i < changes->plan->paths.len; i++)
		changes->watched[i].events = EVENTS_UNKNOWN;
}

/* Returns whether there may be more below. */
static bool watch_folder(struct changes *changes, const char *folder)
{
	int watch = inotify_add_watch(changes->fd, folder,
				      WATCHED_EVENTS | (changes->plan->nested ? IN_MODIFY : 0));
	int code = watch < 0 ? errno : 0;
	bool closed =
		code == EACCES && view_lookup(&changes->plan->files->view, folder)->access == ACCESS_WRITE;

	if (watch > changes->last_watch)
		changes->last_watch = watch;
	if (watch > changes->watch_limit || code == ENOSPC || code == ENOMEM || closed)
		fd_close(&changes->fd);
	/* A folder above the user's own may be searchable, yet not readable. */
	return changes->fd >= 0 && (!code || code == EACCES);
}

/* The folders that lead to DONE have just been watched. */
static void watch_way(struct changes *changes, const struct watched_path *path,
		      const struct watched_path *done)
{
	auto_free char *folder = strdup(path->path);
	char *slash = folder ? strchr(folder + strlen(path->top), '/') : NULL;

	if (streq(path->top, "/") && !(done && streq(done->top, "/")))
		watch_folder(changes, "/");
	for (; slash && changes->fd >= 0; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		bool known = done && path_within(folder, done->top) && path_within(done->path, folder) &&
			     !streq(done->path, folder);

		if (!known && !watch_folder(changes, folder))
			return;
		*slash = '/';
	}
}

void changes_watch(struct changes *changes, size_t index)
{
	if (changes && changes->fd >= 0)
		watch_way(changes, &changes->plan->paths.items[index], NULL);
}

void changes_watch_inside(struct changes *changes, size_t index, int folder)
{
	if (!changes || changes->fd < 0)
		return;
	int watch =
		inotify_add_watch(changes->fd, fd_path(folder).text, IN_CREATE | IN_MOVED_TO | IN_MASK_ADD);

	changes->watched[index].inner_watch = watch;
	if (watch < 0 || watch > changes->watch_limit)
		fd_close(&changes->fd);
}

static void count_inside(struct changes *changes, int watch)
{
	for (size_t i = 0; changes->plan->nested && i < changes->plan->paths.len; i++)
		changes->watched[i].events += changes->watched[i].inner_watch == watch;
}

struct changes *changes_open(const struct guard_plan *plan, struct watched *watched)
{
	struct arena arena = { 0 };
	struct changes *changes = arena_new(&arena, struct changes);

	*changes =
		(struct changes){ arena, plan, watched, inotify_init1(IN_NONBLOCK | IN_CLOEXEC), 0, INT_MAX };
	index_names(changes);
	vec_each(path, &plan->paths)
		watch_way(changes, path, path > plan->paths.items ? path - 1 : NULL);
	changes->watch_limit = changes->last_watch + LATER_WATCHES_MAX;
	count_all(changes);
	return changes;
}

int changes_fd(const struct changes *changes)
{
	return changes ? changes->fd : -1;
}

static void count_events(struct changes *changes, const char *bytes, size_t len)
{
	for (size_t at = 0; at < len;) {
		const struct inotify_event *event = (const void *)(bytes + at);

		if (event->mask & IN_Q_OVERFLOW)
			count_all(changes);
		else if (event->len)
			count_name(changes, event->name);
		count_inside(changes, event->wd);
		at += sizeof(*event) + event->len;
	}
}

void changes_collect(struct changes *changes)
{
	_Alignas(struct inotify_event) char bytes[4096];

	if (!changes)
		return;
	for (int reads = 0; changes->fd >= 0 && reads < READS_MAX; reads++) {
		ssize_t len = read(changes->fd, bytes, sizeof(bytes));

		if (len <= 0)
			return;
		count_events(changes, bytes, (size_t)len);
	}
	count_all(changes);
}
