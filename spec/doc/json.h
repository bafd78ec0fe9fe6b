/* JSON in and out. yajl sits behind this file. */
#pragma once

#include "spec/doc/doc.h"

/* Errors start "NAME:LINE: " and quote nothing of the input, which may be secret. A BOM is passed over. */
int json_parse(struct arena *arena, const char *name, struct bytes text, struct doc **root, struct err *err);

/* Reads at most LIMIT bytes from PATH, relative to DIR, and parses them. */
int json_read(struct arena *arena, int dir, const char *path, size_t limit, struct doc **root,
	      struct err *err);

/* The text ends in a newline. Without PRETTY it is one line. */
struct bytes json_format(struct arena *arena, const struct doc *root, bool pretty);

/* Whether TEXT is a JSON list of strings; if so, it sets WORDS. */
bool json_strings(struct arena *arena, const char *text, struct strlist *words);
