#include "spec/git/index.h"

#include <stdlib.h>
#include <string.h>

#include "spec/git/cursor.h"

static int compare_name(const void *cursor, const void *entry)
{
	const struct cursor *in = cursor;
	const char *name = ((const struct git_entry *)entry)->name;

	return strncmp(in->name, name, in->name_len) ?: strlen(name) == in->name_len ? 0 : -1;
}

/* The one of ENTRIES that has just been read, unless that is in conflict; or NULL. */
static struct git_entry *wanted(const struct cursor *in, const struct git_entries *entries)
{
	return in->flags & FLAG_STAGE || !entries->len
		       ? NULL
		       : bsearch(in, entries->items, entries->len, sizeof(*entries->items), compare_name);
}

static int compare_start(const void *start, const void *name)
{
	const struct bytes *part = start;
	const char *text = *(const char *const *)name;

	return strncmp(part->data, text, part->len) ?: strlen(text) == part->len ? 0 : -1;
}

static bool is_selected(const struct cursor *in, const struct strlist *names)
{
	for (size_t len = 1; len <= in->name_len && names->len; len++)
		if ((len == in->name_len || in->name[len] == '/') &&
		    bsearch(&(struct bytes){ in->name, len }, names->items, names->len, sizeof(*names->items),
			    compare_start))
			return true;
	return false;
}

bool git_index_select(struct arena *arena, struct bytes index, size_t hash_len, const struct strlist *names,
		      struct git_entries *entries)
{
	struct cursor in;

	if (!cursor_begin(&in, index, hash_len))
		return false;
	while (in.left) {
		if (!cursor_next(&in))
			return false;
		if (in.flags & FLAG_STAGE || (names && !is_selected(&in, names)))
			continue;
		struct git_entry *entry = vec_add(arena, entries);

		*entry = (struct git_entry){ arena_copy(arena, in.name, in.name_len),
					     in.extended & EXTENDED_SKIP,
					     in.mode,
					     { big_endian(in.start, 4), big_endian(in.start + 4, 4) } };
		memcpy(entry->id.bytes, in.start + HASH_AT, hash_len);
	}
	return !cursor_link(&in).data;
}

static uint8_t *put_entry(uint8_t *out, const struct cursor *in, uint32_t extended)
{
	uint32_t flags = extended ? in->flags | FLAG_EXTENDED : in->flags & ~(uint32_t)FLAG_EXTENDED;
	uint8_t both[] = { (uint8_t)(flags >> 8), (uint8_t)flags, (uint8_t)(extended >> 8),
			   (uint8_t)extended };
	uint8_t *end = mempcpy(mempcpy(out, in->start, HASH_AT + in->hash_len), both, extended ? 4 : 2);

	end = mempcpy(end, in->name_start, (size_t)(in->name_end - in->name_start));
	return in->version == 4 ? end : out + ((end - out + 7) & ~7);
}

struct bytes git_index_mark(struct arena *arena, struct bytes index, size_t hash_len,
			    const struct git_entries *entries)
{
	/* A name that stands twice is marked twice, and each mark adds at most 8 bytes to an entry of 64. */
	uint8_t *start = arena_alloc(arena, index.len + index.len / 7 + 1), *out = start + HEADER_LEN;
	struct cursor in;

	if (!cursor_begin(&in, index, hash_len))
		return (struct bytes){ 0 };
	memcpy(start, index.data, HEADER_LEN);
	start[7] = in.version == 2 ? 3 : start[7];
	while (in.left) {
		if (!cursor_next(&in))
			return (struct bytes){ 0 };
		const struct git_entry *entry = wanted(&in, entries);

		out = put_entry(out, &in,
				!entry		 ? in.extended
				: entry->skipped ? in.extended | EXTENDED_SKIP
						 : in.extended & ~(uint32_t)EXTENDED_SKIP);
	}
	return cursor_link(&in).data ? (struct bytes){ 0 } : cursor_finish(&in, start, out);
}

bool git_index_links(struct arena *arena, struct bytes index, size_t hash_len, struct strlist *paths)
{
	struct cursor in;

	if (!cursor_begin(&in, index, hash_len))
		return false;
	while (in.left) {
		if (!cursor_next(&in))
			return false;
		if ((in.mode & MODE_TYPE) != MODE_SUBMODULE)
			continue;
		if (in.name_len >= PATH_MAX || paths->len == GIT_LINKS_MAX)
			return false;
		vec_push(arena, paths, arena_copy(arena, in.name, in.name_len));
	}
	return true;
}
