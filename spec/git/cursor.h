/* The bytes of git's index, for index.c and split.c. */
#pragma once

#include <limits.h>

#include "spec/git/hash.h"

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

uint32_t big_endian(const uint8_t *bytes, size_t len);

/* These return false if the index is damaged. */
bool cursor_begin(struct cursor *in, struct bytes index, size_t hash_len);
bool cursor_next(struct cursor *in);

/* After the last entry: the content of the extension "link", which only a split index has; or no data. */
struct bytes cursor_link(const struct cursor *in);
/* After the last entry: ends the new index from START to OUT with IN's extensions and a hash. No data if they
 * are damaged. */
struct bytes cursor_finish(const struct cursor *in, uint8_t *start, uint8_t *out);
