#include "runtime/hostfs/resolve.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/unread.h"

enum {
	LINKS_MAX = 40
};

enum path_kind kind_of_mode(mode_t mode)
{
	if (S_ISDIR(mode))
		return KIND_FOLDER;
	return S_ISLNK(mode) ? KIND_LINK : S_ISSOCK(mode) ? KIND_SOCKET : KIND_FILE;
}

/* Returns a path_kind, or a negative errno if that cannot be known. */
static int look_at(struct resolver *resolver, const char *path)
{
	struct stat about;

	if (resolver->folder && path_within(resolver->folder, path))
		return KIND_FOLDER;
	if (resolver->absent && streq(path, resolver->absent))
		return KIND_ABSENT;
	if (lstat(path, &about) == 0) {
		if (S_ISDIR(about.st_mode))
			resolver->folder = arena_strdup(resolver->arena, path);
		return (int)kind_of_mode(about.st_mode);
	}
	if (errno != ENOENT && errno != ENOTDIR)
		return unread_note(errno, path);
	resolver->absent = arena_strdup(resolver->arena, path);
	return KIND_ABSENT;
}

/* The part of a path that is resolved, in a buffer of PATH_MAX; the root is "". */
struct progress {
	char *path;
	size_t len;
};

static void go_up(struct progress *done)
{
	while (done->len && done->path[--done->len] != '/')
		continue;
	done->path[done->len] = '\0';
}

/* A descriptor's link in /proc gives a deleted file, or a memfd, as "NAME (deleted)". */
static bool leads_to_nameless(const char *link)
{
	struct stat about;

	return path_within(link, "/proc") && stat(link, &about) == 0 && about.st_nlink == 0;
}

/* Notes the link at DONE and returns what is then left to resolve. */
static char *follow(struct resolver *resolver, struct resolved *result, struct progress *done,
		    const char *rest)
{
	char text[PATH_MAX];
	ssize_t len = readlink(done->path, text, sizeof(text));

	if (len < 0)
		unread_note(errno, done->path);
	if (len <= 0 || result->links.len == LINKS_MAX || leads_to_nameless(done->path)) {
		result->loops = true;
		result->kind = KIND_ABSENT;
		return NULL;
	}
	const char *target = arena_copy(resolver->arena, text, (size_t)len);

	vec_push(resolver->arena, &result->links, { arena_strdup(resolver->arena, done->path), target });
	if (target[0] == '/')
		done->len = 0;
	go_up(done);
	result->kind = KIND_FOLDER;
	return arena_printf(resolver->arena, "%s/%s", target, rest ? rest : "");
}

/* Returns false if the way ends here. */
static bool descend(struct resolver *resolver, struct resolved *result, struct progress *done,
		    const char *name)
{
	int kind = -ENAMETOOLONG;

	if (done->len + strlen(name) + 2 <= PATH_MAX) {
		done->path[done->len] = '/';
		done->len = (size_t)(stpcpy(done->path + done->len + 1, name) - done->path);
		kind = result->kind == KIND_FOLDER ? look_at(resolver, done->path) : KIND_ABSENT;
		if (kind < 0)
			go_up(done);
	}
	result->blocked = kind < 0;
	if (kind >= 0)
		result->kind = (enum path_kind)kind;
	return kind >= 0;
}

struct resolved resolve_path(struct resolver *resolver, const char *path)
{
	char buffer[PATH_MAX] __attribute__((uninitialized)), copy[256] __attribute__((uninitialized));
	size_t size = strlen(path) + 1;
	struct progress done = { buffer, 0 };
	struct resolved result = { .kind = KIND_FOLDER };

	buffer[0] = '\0';
	for (char *rest = size <= sizeof(copy) ? memcpy(copy, path, size)
					       : arena_strdup(resolver->arena, path);
	     rest;) {
		const char *name = strsep(&rest, "/");

		if (streq(name, "..")) {
			go_up(&done);
			if (result.kind != KIND_FOLDER &&
			    (!done.len || look_at(resolver, buffer) == KIND_FOLDER))
				result.kind = KIND_FOLDER;
		} else if (*name && !streq(name, ".")) {
			if (!descend(resolver, &result, &done, name))
				break;
			if (result.kind == KIND_LINK)
				rest = follow(resolver, &result, &done, rest);
		}
	}
	result.path = done.len ? arena_copy(resolver->arena, buffer, done.len) : "/";
	return result;
}

bool folder_is_empty(const char *path)
{
	int r;

	dir_each(entry, AT_FDCWD, path, 0, r)
		return false;
	return r == 0;
}
