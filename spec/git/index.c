#include "spec/git/index.h"

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
	HEADER_LEN = 12,
	MODE_AT = 24,
	HASH_AT = 40,
	MODE_TYPE = 0170000,
	MODE_SUBMODULE = 0160000,
	FLAG_EXTENDED = 0x4000,
	FLAG_STAGE = 0x3000,
	FLAG_NAME_LEN = 0xfff,
	EXTENDED_SKIP = 0x4000,
	EXTENSION_HEADER_LEN = 8,
};

struct cursor {
	const uint8_t *at, *end;
	uint32_t version;
	size_t hash_len;
	uint32_t left; /* entries */
	/* Of the entry just read. */
	const uint8_t *start, *name_start, *name_end;
	uint32_t mode, flags, extended;
	const char *name;
	size_t name_len;
	char shared[PATH_MAX]; /* version 4 gives each name as a change to the one before */
};

static uint32_t big_endian(const uint8_t *bytes, size_t len)
{
	uint32_t value = 0;

	while (len--)
		value = value << 8 | *bytes++;
	return value;
}

/* Takes LEN bytes and the NUL after them; SIZE_MAX stands for as many as come before the next NUL. */
static bool take_name(struct cursor *in, size_t len)
{
	size_t left = (size_t)(in->end - in->at);

	in->name = (const char *)in->at;
	in->name_len = len == SIZE_MAX ? strnlen(in->name, left) : len;
	if (in->name_len >= left || in->at[in->name_len])
		return false;
	in->at += in->name_len + 1;
	return true;
}

static bool take_changed_name(struct cursor *in, size_t len)
{
	size_t cut = 0, kept;

	for (bool more = true; more; cut = more ? (cut + 1) << 7 : cut) {
		if (in->at == in->end || cut > PATH_MAX)
			return false;
		more = *in->at & 0x80;
		cut += *in->at++ & 0x7f;
	}
	if (cut > in->name_len)
		return false;
	kept = in->name_len - cut;
	if (len < kept || !take_name(in, len == SIZE_MAX ? len : len - kept) ||
	    kept + in->name_len >= PATH_MAX)
		return false;
	memcpy(in->shared + kept, in->name, in->name_len);
	in->name = in->shared;
	in->name_len += kept;
	return true;
}

static bool take_entry(struct cursor *in)
{
	const uint8_t *start = in->start = in->at;
	size_t fixed = HASH_AT + in->hash_len + 2, left = (size_t)(in->end - start);

	if (left < fixed + 2)
		return false;
	uint32_t flags = big_endian(start + fixed - 2, 2);
	size_t len = (flags & FLAG_NAME_LEN) == FLAG_NAME_LEN ? SIZE_MAX : flags & FLAG_NAME_LEN;

	in->left--;
	in->flags = flags;
	in->mode = big_endian(start + MODE_AT, 4);
	in->extended = flags & FLAG_EXTENDED ? big_endian(start + fixed, 2) : 0;
	in->name_start = in->at += fixed + (flags & FLAG_EXTENDED ? 2 : 0);
	if (!(in->version == 4 ? take_changed_name : take_name)(in, len))
		return false;
	in->name_end = in->at;
	if (in->version == 4)
		return true;
	size_t padded = ((size_t)(in->at - start) + 7) & ~(size_t)7;

	if (padded > left)
		return false;
	in->at = start + padded;
	return true;
}

static bool begin(struct cursor *in, struct bytes index, size_t hash_len)
{
	const uint8_t *bytes = (const uint8_t *)index.data;

	if (index.len < HEADER_LEN || memcmp(bytes, "DIRC", 4) != 0)
		return false;
	*in = (struct cursor){ bytes + HEADER_LEN, bytes + index.len, big_endian(bytes + 4, 4), hash_len,
			       big_endian(bytes + 8, 4) };
	return in->version >= 2 && in->version <= 4;
}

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

bool git_index_find(struct bytes index, size_t hash_len, struct git_entries *entries)
{
	struct cursor in;

	if (!begin(&in, index, hash_len))
		return false;
	while (in.left) {
		if (!take_entry(&in))
			return false;
		struct git_entry *entry = wanted(&in, entries);

		if (!entry)
			continue;
		*entry = (struct git_entry){ entry->name, true, in.extended & EXTENDED_SKIP };
		memcpy(entry->id.bytes, in.start + HASH_AT, hash_len);
	}
	return true;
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

	if (!begin(&in, index, hash_len))
		return false;
	while (in.left) {
		if (!take_entry(&in))
			return false;
		if (in.flags & FLAG_STAGE || (names && !is_selected(&in, names)))
			continue;
		struct git_entry *entry = vec_add(arena, entries);

		*entry = (struct git_entry){ arena_copy(arena, in.name, in.name_len), true,
					     in.extended & EXTENDED_SKIP };
		memcpy(entry->id.bytes, in.start + HASH_AT, hash_len);
	}
	return true;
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

/* Two of them hold offsets of entries, and git does without. */
static uint8_t *put_extensions(uint8_t *out, const struct cursor *in)
{
	for (const uint8_t *at = in->at; (size_t)(in->end - at) != in->hash_len;) {
		size_t left = (size_t)(in->end - at);
		size_t len = left < EXTENSION_HEADER_LEN
				     ? left
				     : EXTENSION_HEADER_LEN + (size_t)big_endian(at + 4, 4);

		if (len + in->hash_len > left)
			return NULL;
		if (memcmp(at, "EOIE", 4) != 0 && memcmp(at, "IEOT", 4) != 0)
			out = mempcpy(out, at, len);
		at += len;
	}
	return out;
}

struct bytes git_index_mark(struct arena *arena, struct bytes index, size_t hash_len,
			    const struct git_entries *entries)
{
	/* A name that stands twice is marked twice, and each mark adds at most 8 bytes to an entry of 64. */
	uint8_t *start = arena_alloc(arena, index.len + index.len / 7 + 1), *out = start + HEADER_LEN;
	struct cursor in;

	if (!begin(&in, index, hash_len))
		return (struct bytes){ 0 };
	memcpy(start, index.data, HEADER_LEN);
	start[7] = in.version == 2 ? 3 : start[7];
	while (in.left) {
		if (!take_entry(&in))
			return (struct bytes){ 0 };
		const struct git_entry *entry = wanted(&in, entries);

		out = put_entry(out, &in,
				!entry		 ? in.extended
				: entry->skipped ? in.extended | EXTENDED_SKIP
						 : in.extended & ~(uint32_t)EXTENDED_SKIP);
	}
	if (!(out = put_extensions(out, &in)))
		return (struct bytes){ 0 };
	struct bytes body = { (const char *)start, (size_t)(out - start) };

	memcpy(out, git_hash(hash_len, (struct bytes){ "", 0 }, body).bytes, hash_len);
	return (struct bytes){ body.data, body.len + hash_len };
}

bool git_index_links(struct arena *arena, struct bytes index, size_t hash_len, struct strlist *paths)
{
	struct cursor in;

	if (!begin(&in, index, hash_len))
		return false;
	while (in.left) {
		if (!take_entry(&in))
			return false;
		if ((in.mode & MODE_TYPE) != MODE_SUBMODULE)
			continue;
		if (in.name_len >= PATH_MAX || paths->len == GIT_LINKS_MAX)
			return false;
		vec_push(arena, paths, arena_copy(arena, in.name, in.name_len));
	}
	return true;
}
