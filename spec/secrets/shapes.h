/* Secrets that are known by their look: tokens, JWTs, private keys, and telltale headers and parameters. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	GLIMPSE_MAX = 3 /* how much of a possible secret a pause in a stream may show */
};

static inline bool is_alnum(unsigned char c)
{
	return ((unsigned)(c | 0x20) - 'a' < 26) | ((unsigned)c - '0' < 10);
}

/* A secret goes on for as long as its bytes are of one of these classes. */
enum byte_class {
	CLASS_NONE,
	CLASS_UPPER,
	CLASS_ALNUM,
	CLASS_WORD,
	CLASS_DOTTED,
	CLASS_BEARER,
	CLASS_BASE64,
	CLASS_KEY_BODY,
	CLASS_PARAMETER,
	CLASS_IN_SINGLE_QUOTES,
	CLASS_IN_DOUBLE_QUOTES,
	CLASS_HEADER,
	CLASS_USERINFO,
	CLASS_COUNT
};

bool class_has(enum byte_class kind, unsigned char c);

/* What is at hand of a text or a stream. Offsets count from the stream's start. */
struct excerpt {
	const unsigned char *bytes;
	uint64_t start, end;
	bool last; /* nothing follows `end` */
};

/* One try of one shape at one offset. It reads a bounded number of bytes. */
struct attempt {
	struct excerpt text;
	uint64_t at;  /* how far it has read */
	bool starved; /* it reached the excerpt's end, so the result does not count yet */

	uint64_t from;	      /* the secret starts here, and goes on to `at` */
	enum byte_class tail; /* and from there through this class */
	uint64_t harmless_to; /* a pause may show the bytes before this */
	bool opens_key, closes_key;
};

struct shape {
	const char *prefix; /* at least three bytes; after those, '?' is any letter or digit */
	bool (*rest)(struct attempt *attempt, const struct shape *shape);
	enum byte_class body;
	unsigned body_min;
	const char *name; /* for messages. NULL if the shape tells too little of a whole value */
	bool starts_word; /* the prefix is common inside ordinary words */
	bool keyword;	  /* the prefix is shown, and may be in any case */
	bool wordlike;	  /* names and sentences have this shape too */
};

/* Ends in a zeroed row, and has at most 64 others. */
extern const struct shape shape_table[];
/* Tried at every offset inside a private key, whose lines a pager or a diff may have decorated. */
extern const struct shape shape_key_line;

/* ATTEMPT has its text, and `at` where the prefix should be. */
bool shape_try(const struct shape *shape, struct attempt *attempt);

/* A bit for each row of the table that has this byte, in either case, in this place. */
struct shape_index {
	uint64_t with[3][256];
};

/* INDEX starts zeroed. */
void shape_index_fill(struct shape_index *index);

/* The rows whose prefix may start here, as far as the bytes before END tell. */
static inline uint64_t shape_rows_at(const struct shape_index *index, const unsigned char *here,
				     const unsigned char *end)
{
	uint64_t rows = index->with[0][here[0] | 0x20];

	return end - here < 3 ? rows : rows & index->with[1][here[1] | 0x20] & index->with[2][here[2] | 0x20];
}
