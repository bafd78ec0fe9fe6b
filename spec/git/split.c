/*
 * A split index names a shared half, and has two bitmaps over that one's entries: those that are gone, and
 * those that its own first entries replace, which have no names. Its other entries are added.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "spec/git/cursor.h"
#include "spec/git/index.h"

enum {
	GONE = 1,
	REPLACED = 2,
	WORD_BITS = 64
};

struct row {
	const uint8_t *start;
	const char *name;
	uint32_t flags, extended;
	size_t order;
	unsigned bits;
};

struct rows VEC_OF(struct row);

bool git_index_shared(struct bytes index, size_t hash_len, struct git_id *id)
{
	struct cursor in;
	bool whole = cursor_begin(&in, index, hash_len);

	while (whole && in.left)
		whole = cursor_next(&in);
	struct bytes link = whole ? cursor_link(&in) : (struct bytes){ 0 };

	*id = (struct git_id){ 0 };
	return link.data && link.len >= hash_len && memcpy(id->bytes, link.data, hash_len);
}

static bool add_rows(struct arena *arena, struct cursor *in, struct rows *rows)
{
	while (in->left) {
		if (!cursor_next(in))
			return false;
		struct row row = { in->start, arena_copy(arena, in->name, in->name_len), in->flags,
				   in->extended, rows->len };

		vec_push(arena, rows, row);
	}
	return true;
}

/*
 * An EWAH bitmap is two counts, words of 64 bits, and a last number. A marker word has, from its low end: a
 * bit, for how many words that repeats (32 bits), and how many plain words follow. Returns its end, or NULL.
 */
static const uint8_t *read_bitmap(const uint8_t *at, const uint8_t *end, struct rows shared, unsigned bit)
{
	if (!at || end - at < 12 || big_endian(at + 4, 4) > (size_t)(end - at - 12) / 8)
		return NULL;
	const uint8_t *last = at + 8 + 8 * (size_t)big_endian(at + 4, 4);
	uint64_t plain = 0;
	size_t row = 0;

	for (at += 8; at < last; at += 8) {
		uint64_t word = (uint64_t)big_endian(at, 4) << 32 | big_endian(at + 4, 4);
		uint64_t count = WORD_BITS * (plain ? 1 : word >> 1 & UINT32_MAX);

		for (uint64_t i = 0; i < count && row < shared.len; i++)
			shared.items[row++].bits |= word >> (plain ? i : 0) & 1 ? bit : 0;
		plain = plain ? plain - 1 : word >> 33;
	}
	return last + 4;
}

/* The first COUNT of ROWS are the shared half's. */
static bool apply_link(struct bytes link, size_t hash_len, struct rows *rows, size_t count)
{
	if (link.len <= hash_len)
		return link.len == hash_len;
	const uint8_t *at = (const uint8_t *)link.data + hash_len,
		      *end = (const uint8_t *)link.data + link.len;
	struct rows shared = { rows->items, count };

	if (read_bitmap(read_bitmap(at, end, shared, GONE), end, shared, REPLACED) != end)
		return false;
	vec_each(row, &shared) {
		if (!(row->bits & REPLACED))
			continue;
		if (count == rows->len)
			return false;
		rows->items[count++].name = row->name;
		row->bits |= GONE;
	}
	return true;
}

static int entry_order(const struct row *a, const struct row *b)
{
	return strcmp(a->name, b->name) ?: (int)(a->flags & FLAG_STAGE) - (int)(b->flags & FLAG_STAGE);
}

static int row_order(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return entry_order(a, b) ?: (a->order > b->order) - (a->order < b->order);
}

static uint8_t *put_number(uint8_t *out, size_t value, size_t len)
{
	while (len--)
		*out++ = (uint8_t)(value >> 8 * len);
	return out;
}

static uint8_t *put_row(uint8_t *out, const struct row *row, size_t hash_len)
{
	size_t len = strlen(row->name);
	uint8_t *end = mempcpy(out, row->start, HASH_AT + hash_len);

	end = put_number(end, (row->flags & ~(uint32_t)FLAG_NAME_LEN) | MIN(len, FLAG_NAME_LEN), 2);
	end = put_number(end, row->extended, row->flags & FLAG_EXTENDED ? 2 : 0);
	end = mempcpy(end, row->name, len + 1);
	return out + ((end - out + 7) & ~7);
}

/* Of two rows for one entry, the later counts. */
static struct bytes put_rows(struct arena *arena, const struct cursor *in, const struct rows *rows)
{
	size_t size = HEADER_LEN + (size_t)(in->end - in->at), count = 0;

	vec_each(row, rows)
		size += HASH_AT + in->hash_len + 12 + strlen(row->name);
	uint8_t *start = arena_alloc(arena, size + 1), *out = start + HEADER_LEN;

	vec_each(row, rows) {
		if (row->bits & GONE || (row + 1 < rows->items + rows->len && entry_order(row, row + 1) == 0))
			continue;
		out = put_row(out, row, in->hash_len);
		count++;
	}
	put_number(put_number(mempcpy(start, "DIRC", 4), 3, 4), count, 4);
	return cursor_finish(in, start, out);
}

struct bytes git_index_join(struct arena *arena, struct bytes index, struct bytes shared, size_t hash_len)
{
	struct rows rows = { 0 };
	struct cursor in;

	if (shared.len && (!cursor_begin(&in, shared, hash_len) || !add_rows(arena, &in, &rows)))
		return (struct bytes){ 0 };
	size_t count = rows.len;

	if (!cursor_begin(&in, index, hash_len) || !add_rows(arena, &in, &rows) ||
	    !apply_link(cursor_link(&in), hash_len, &rows, count))
		return (struct bytes){ 0 };
	if (rows.len)
		qsort(rows.items, rows.len, sizeof(*rows.items), row_order);
	return put_rows(arena, &in, &rows);
}
