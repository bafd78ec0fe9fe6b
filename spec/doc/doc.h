/* A parsed JSON or YAML document, or one being built for output. Nodes live in an arena. */
#pragma once

#include <stdint.h>

#include "base/file.h"
#include "base/vec.h"

enum {
	DOC_DEPTH_MAX = 64,
	DOC_NODES_MAX = 1000000, /* of JSON and TOML, where two bytes make a node */
};

enum doc_type {
	DOC_NULL,
	DOC_BOOL,
	DOC_NUMBER,
	DOC_STRING,
	DOC_LIST,
	DOC_MAP
};

struct doc {
	enum doc_type type;
	unsigned line;		  /* from 1; for a map's member, the line of its key. 0 in a built node */
	const char *key;	  /* set in a map's members */
	const char *text;	  /* any scalar, as written; it holds no NUL */
	struct doc *first, *last; /* a list's items or a map's members, in order; keys may repeat */
	struct doc *next;
};

#define doc_each(child, parent) \
	for (const struct doc *child = (parent) ? (parent)->first : NULL; child; child = child->next)

/* The last member under KEY, or NULL; MAP may be NULL or another type. */
const struct doc *doc_get(const struct doc *map, const char *key);
/* The text of a string member, or NULL. */
const char *doc_get_string(const struct doc *map, const char *key);
bool doc_is_true(const struct doc *node);

/* Each makes a node and appends it to PARENT, if there is one. KEY is NULL in a list. Strings are not copied.
 */
struct doc *doc_add(struct arena *arena, struct doc *parent, const char *key, enum doc_type type);
struct doc *doc_add_string(struct arena *arena, struct doc *parent, const char *key, const char *text);
struct doc *doc_add_int(struct arena *arena, struct doc *parent, const char *key, int64_t value);
struct doc *doc_add_bool(struct arena *arena, struct doc *parent, const char *key, bool value);
struct doc *doc_add_strings(struct arena *arena, struct doc *parent, const char *key,
			    const struct strlist *texts);
