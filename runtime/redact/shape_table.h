/* What each shape looks like. shapes.c finds the places at which to try them. */
#pragma once

#include "runtime/redact/window.h"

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

/* One try of one shape at one offset. It reads a bounded number of bytes. */
struct attempt {
	const struct window *window;
	uint64_t at;  /* how far it has read */
	bool starved; /* it reached the window's end, so the result does not count yet */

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
	bool starts_word; /* the prefix is common inside ordinary words */
	bool keyword;	  /* the prefix is shown, and may be in any case */
};

/* Ends in a zeroed row. */
extern const struct shape shape_table[];
/* Tried at every offset inside a private key, whose lines a pager or a diff may have decorated. */
extern const struct shape shape_key_line;

/* ATTEMPT has its window, and `at` where the prefix should be. */
bool shape_try(const struct shape *shape, struct attempt *attempt);
