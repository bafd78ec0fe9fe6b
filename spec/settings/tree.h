/* Settings as a tree of keys: JSON, JSON with comments, and TOML. Pure. */
#pragma once

#include "spec/doc/doc.h"
#include "spec/settings/carry.h"
#include "spec/settings/sources.h"

/* By the name's ending. */
enum settings_format settings_format_of(const char *path);

static inline bool format_is_tree(enum settings_format format)
{
	return format == SETTINGS_JSON || format == SETTINGS_JSONC || format == SETTINGS_TOML;
}

/* The root is a map, and an empty one if TEXT is blank. Errors start with NAME and quote nothing. */
int tree_parse(struct arena *arena, enum settings_format format, const char *name, struct bytes text,
	       struct doc **root, struct err *err);
struct bytes tree_format(struct arena *arena, enum settings_format format, const struct doc *root);

/* Appends NODE under its own key. Its children are shared, unless EMPTY leaves them out. */
struct doc *tree_append(struct arena *arena, struct doc *parent, const struct doc *node, bool empty);

/* What is left of each dotted one of PATTERNS that KEY begins; "" for one that ends there. */
struct strlist tree_step(struct arena *arena, const struct strlist *patterns, const char *key,
			 const struct strlist *projects);

/* Only the parts of MAP that CARRY's keys name. */
struct doc *tree_select(struct arena *arena, const struct doc *map, const struct carry *carry);

struct merging {
	struct arena *arena;
	enum settings_format format;
	const struct carry *carry;
	bool lost; /* the result lacks a change that was made inside */
};

/*
 * HOST, with what has been added or changed INSIDE since BASE. Whatever the host has is in the result, but
 * for a single value that only the inside has changed and that is not fixed. Returns INSIDE itself if that
 * needs no change. BASE and HOST are valid. If the carry says which changes are harmless, only those last.
 */
struct bytes settings_merge(struct merging *merging, struct bytes base, struct bytes host,
			    struct bytes inside);

/* toml_tree.c */
int toml_parse(struct arena *arena, const char *name, const char *text, struct doc **root, struct err *err);
struct bytes toml_format(struct arena *arena, const struct doc *root);
