/* Path patterns: "*", "?" and "[...]" within one name, and "**" for any number of folders. */
#pragma once

#include "base/vec.h"

enum {
	PATTERN_PARTS_MAX = 256
};

enum part_type {
	PART_END,
	PART_NAME,
	PART_SUFFIX, /* a star and then plain text, which is most patterns */
	PART_GLOB,
	PART_ANY_DEPTH
};

/* A pattern is an array of these, from the root down, ending in PART_END. */
struct pattern_part {
	enum part_type type;
	const char *text;
	const void *owner; /* the caller's, the same in every part */
};

/* The parts of all patterns that the next name may match. Each is there once. */
struct pattern_state VEC_OF(const struct pattern_part *);

/* TEXT without trailing "**" parts: a rule on a folder holds for everything below it anyway. */
char *pattern_trim(struct arena *arena, const char *text);

/* The length of TEXT's leading folders that hold no wildcard, or -1 if it holds none at all. */
long pattern_base_len(const char *text);

/* BASE is an absolute path, taken as it is; REST is the pattern below it. */
int pattern_compile(struct arena *arena, const char *base, const char *rest, const void *owner,
		    const struct pattern_part **pattern, struct err *err);

/* Adds a pattern to the state of the root. */
void pattern_begin(struct arena *arena, struct pattern_state *state, const struct pattern_part *pattern);

/* Makes NEXT the state of the entry NAME. A PART_END in it is a pattern that matches that entry. */
void pattern_step(struct arena *arena, const struct pattern_state *state, const char *name, bool folder,
		  struct pattern_state *next);
