/* YAML in and out. libyaml sits behind this file. */
#pragma once

#include "spec/doc/doc.h"

enum {
	YAML_SIZE_MAX = 1 << 20,
	YAML_ANCHORS_MAX = 256,
	YAML_EXPANSION_MAX = 4 << 20, /* the bytes that all aliases together may stand for */
};

/*
 * Reads one document, with aliases and "<<" expanded. An empty one gives a DOC_NULL. Repeated keys are
 * refused. Errors start "NAME:LINE: " and quote no value.
 */
int yaml_parse(struct arena *arena, const char *name, struct bytes text, struct doc **root, struct err *err);
int yaml_read(struct arena *arena, const char *path, struct doc **root, struct err *err);

/* Block style. A string is quoted wherever a YAML 1.1 or 1.2 reader would take it for something else. */
int yaml_format(struct arena *arena, const struct doc *root, struct bytes *text, struct err *err);

/* Lines and columns count from 0, and columns count characters. */
struct yaml_mark {
	size_t line, column;
};

/* Where a value stands in its text. A list or a map in block style has no meaningful `end`. */
struct yaml_span {
	struct yaml_mark key, start, end;
	bool flow;   /* in brackets or braces */
	bool shared; /* an alias, or the bearer of an anchor */
};

/* NODE must come from yaml_parse. */
const struct yaml_span *yaml_span(const struct doc *node);
