/* Comparing, trimming and safely showing strings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* What follows PREFIX in TEXT, or NULL if TEXT does not start with it. */
static inline const char *text_after(const char *text, const char *prefix)
{
	size_t len = strlen(prefix);

	return strncmp(text, prefix, len) == 0 ? text + len : NULL;
}

bool text_ends_with(const char *text, const char *suffix);

/* Cuts white space from both ends, in place. */
char *text_trim(char *text);

/* These change ASCII letters in place, and return TEXT. */
char *text_lower(char *text);
char *text_upper(char *text);

/* The length of the well-formed UTF-8 character at TEXT, or 0. */
size_t text_utf8_len(const char *text, size_t len);

/*
 * Copies untrusted bytes so that they are safe on a terminal: control characters, direction overrides and
 * invalid UTF-8 become \xNN. Cuts at SIZE, always adds a NUL, and returns the length.
 */
size_t text_escape(char *out, size_t size, const char *text, size_t len);

/* "Did you mean": offer each candidate in turn, then read `best`. Start from { .typed = TEXT }. */
struct nearest {
	const char *typed, *best;
	size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *candidate);
