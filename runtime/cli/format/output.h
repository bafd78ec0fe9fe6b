/* --format, for every command that describes or lists things. */
#pragma once

#include "spec/doc/doc.h"

/* Whether FORMAT, which may be NULL, asks for JSON. */
bool output_is_json(const char *format);

/* Prints ROOT as JSON, if FORMAT is NULL or "json"; else FORMAT for each item of a list, or for a map. */
int output_documents(struct arena *arena, const char *format, const struct doc *root, struct err *err);

/*
 * Prints ROWS as JSON, or FORMAT for each. One that starts with "table" gives aligned columns, with headings
 * unless HEADINGS is NULL. A field's heading is its name in capitals, unless HEADINGS, which ends in a zeroed
 * row, has another.
 */
int output_rows(struct arena *arena, const char *format, const struct pair *headings, const struct doc *rows,
		struct err *err);
