#include "runtime/changes/index.h"

#include <stdlib.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"

enum {
	SHARED_MAX = 1 << 30
};

/* An id of zeros stands for an empty half. */
static int join_shared(struct arena *arena, struct git_index *index)
{
	struct bytes shared = { 0 };
	struct git_id id;

	if (!git_index_shared(index->content, index->hash_len, &id))
		return -EBADMSG;
	if (memcmp(&id, &(struct git_id){ 0 }, sizeof(id)) != 0) {
		const char *path = arena_printf(arena, "%s/sharedindex.%s", index->dir,
						git_id_text(arena, id, index->hash_len));
		auto_fd int fd = open_no_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

		TRY(fd == -ENOENT ? -EBADMSG : fd);
		TRY(file_read_fd(arena, fd, path, SHARED_MAX, &shared, &(struct err){ 0 }));
	}
	index->content = git_index_join(arena, index->content, shared, index->hash_len);
	return 0;
}

int index_read(struct arena *arena, const char *dir, const struct strlist *names, struct git_index *index,
	       struct git_entries *entries)
{
	int r = git_read_index(arena, dir, index);

	*entries = (struct git_entries){ 0 };
	if (r < 0 || git_index_select(arena, index->content, index->hash_len, names, entries))
		return r == -ENOENT ? 0 : r;
	entries->len = 0;
	TRY(join_shared(arena, index));
	return git_index_select(arena, index->content, index->hash_len, names, entries) ? 0 : -EBADMSG;
}

static int by_name(const void *name, const void *entry)
{
	return strcmp(name, ((const struct git_entry *)entry)->name);
}

struct git_entry *index_entry(const struct git_entries *entries, const char *name)
{
	return entries->len ? bsearch(name, entries->items, entries->len, sizeof(*entries->items), by_name)
			    : NULL;
}

int index_get_skipped(const char *dir, const char *name)
{
	auto_arena struct arena arena = { 0 };
	struct git_entries entries;
	struct git_index index;

	TRY(index_read(&arena, dir, &(struct strlist){ &name, 1 }, &index, &entries));
	const struct git_entry *entry = index_entry(&entries, name);

	return entry ? entry->skipped : -ENOENT;
}

int index_set_skipped(const char *dir, const char *name, bool skipped)
{
	auto_arena struct arena arena = { 0 };
	struct git_entries entries;
	struct git_index index;

	TRY(index_read(&arena, dir, &(struct strlist){ &name, 1 }, &index, &entries));
	struct git_entry *entry = index_entry(&entries, name);

	if (!entry || entry->skipped == skipped)
		return 0;
	entry->skipped = skipped;
	return git_mark_index(&arena, &index, &(struct git_entries){ entry, 1 });
}

const char *checkout_around(struct arena *arena, const char *path, const char **name)
{
	for (const char *top = path; !streq(top, "/");) {
		top = path_parent(arena, top);
		*name = path + strlen(top) + !streq(top, "/");
		if (access(path_join(arena, top, ".git"), F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR))
			return top;
	}
	return NULL;
}
