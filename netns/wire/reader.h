/* The one bounded reader of wire bytes. A read past the end gives zeros and sets `overrun`, which stays set.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Every parser here is pure and keeps no state: on PARSE_MORE, call it again with all the bytes so far. A
 * longer input never changes a PARSE_DONE or a PARSE_BAD, so it does not matter where the stream was split.
 */
enum parse {
	PARSE_BAD,
	PARSE_MORE,
	PARSE_DONE
};

struct reader {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

static inline struct reader reader_of(const void *bytes, size_t len)
{
	return (struct reader){ bytes, len, false };
}

/* The next LEN bytes, as a reader of their own; an empty one, overrun too, if there are fewer. */
static inline struct reader read_part(struct reader *reader, size_t len)
{
	struct reader part = { reader->at, len, false };

	if (reader->overrun || len > reader->left) {
		*reader = (struct reader){ reader->at, 0, true };
		return *reader;
	}
	reader->at += len;
	reader->left -= len;
	return part;
}

/* A big-endian number of SIZE bytes, at most 4. */
static inline uint32_t read_uint(struct reader *reader, size_t size)
{
	struct reader part = read_part(reader, size);
	uint32_t value = 0;

	for (size_t at = 0; at < part.left; at++)
		value = value << 8 | part.at[at];
	return value;
}

/* A length of SIZE bytes, and then that many. */
static inline struct reader read_counted(struct reader *reader, size_t size)
{
	return read_part(reader, read_uint(reader, size));
}
