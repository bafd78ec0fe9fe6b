#include "spec/git/index.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>

enum {
	HEADER_LEN = 12,
	MODE_AT = 24,
	HASH_AT = 40,
	MODE_TYPE = 0170000,
	MODE_SUBMODULE = 0160000,
	FLAG_EXTENDED = 0x4000,
	FLAG_NAME_LEN = 0xfff,
};

struct cursor {
	const uint8_t *at, *end;
	uint32_t version;
	size_t hash_len;
	const char *name; /* of the entry just read */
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

static bool take_entry(struct cursor *in, uint32_t *mode)
{
	const uint8_t *start = in->at;
	size_t fixed = HASH_AT + in->hash_len + 2, left = (size_t)(in->end - start);

	if (left < fixed + 2)
		return false;
	uint32_t flags = big_endian(start + fixed - 2, 2);
	size_t len = (flags & FLAG_NAME_LEN) == FLAG_NAME_LEN ? SIZE_MAX : flags & FLAG_NAME_LEN;

	*mode = big_endian(start + MODE_AT, 4);
	in->at += fixed + (flags & FLAG_EXTENDED ? 2 : 0);
	if (in->version == 4)
		return take_changed_name(in, len);
	if (!take_name(in, len))
		return false;
	size_t padded = ((size_t)(in->at - start) + 7) & ~(size_t)7;

	if (padded > left)
		return false;
	in->at = start + padded;
	return true;
}

bool git_index_links(struct arena *arena, struct bytes index, size_t hash_len, struct strlist *paths)
{
	const uint8_t *bytes = (const uint8_t *)index.data;

	if (index.len < HEADER_LEN || memcmp(bytes, "DIRC", 4) != 0)
		return false;
	struct cursor in = { bytes + HEADER_LEN, bytes + index.len, big_endian(bytes + 4, 4), hash_len };
	uint32_t mode;

	if (in.version < 2 || in.version > 4)
		return false;
	for (uint32_t count = big_endian(bytes + 8, 4); count; count--) {
		if (!take_entry(&in, &mode))
			return false;
		if ((mode & MODE_TYPE) != MODE_SUBMODULE)
			continue;
		if (in.name_len >= PATH_MAX || paths->len == GIT_LINKS_MAX)
			return false;
		vec_push(arena, paths, arena_copy(arena, in.name, in.name_len));
	}
	return true;
}
