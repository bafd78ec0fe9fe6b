#include "spec/git/cursor.h"

#include <string.h>

uint32_t big_endian(const uint8_t *bytes, size_t len)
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

bool cursor_next(struct cursor *in)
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

bool cursor_begin(struct cursor *in, struct bytes index, size_t hash_len)
{
	const uint8_t *bytes = (const uint8_t *)index.data;

	if (index.len < HEADER_LEN || memcmp(bytes, "DIRC", 4) != 0)
		return false;
	*in = (struct cursor){ bytes + HEADER_LEN, bytes + index.len, big_endian(bytes + 4, 4), hash_len,
			       big_endian(bytes + 8, 4) };
	return in->version >= 2 && in->version <= 4;
}

/* The length of the extension AT, with its header; 0 past the last one, or if it is cut short. */
static size_t extension_len(const struct cursor *in, const uint8_t *at)
{
	size_t left = (size_t)(in->end - at);
	size_t len = left < EXTENSION_HEADER_LEN ? 0 : EXTENSION_HEADER_LEN + (size_t)big_endian(at + 4, 4);

	return len + in->hash_len > left ? 0 : len;
}

struct bytes cursor_link(const struct cursor *in)
{
	size_t len;

	for (const uint8_t *at = in->at; (len = extension_len(in, at)); at += len)
		if (memcmp(at, "link", 4) == 0)
			return (struct bytes){ (const char *)at + EXTENSION_HEADER_LEN,
					       len - EXTENSION_HEADER_LEN };
	return (struct bytes){ 0 };
}

/* Two extensions hold offsets of entries, and git does without. */
struct bytes cursor_finish(const struct cursor *in, uint8_t *start, uint8_t *out)
{
	const uint8_t *at = in->at;

	for (size_t len; (len = extension_len(in, at)); at += len)
		if (memcmp(at, "EOIE", 4) != 0 && memcmp(at, "IEOT", 4) != 0 && memcmp(at, "link", 4) != 0)
			out = mempcpy(out, at, len);
	if ((size_t)(in->end - at) != in->hash_len)
		return (struct bytes){ 0 };
	struct bytes body = { (const char *)start, (size_t)(out - start) };

	memcpy(out, git_hash(in->hash_len, (struct bytes){ "", 0 }, body).bytes, in->hash_len);
	return (struct bytes){ body.data, body.len + in->hash_len };
}
