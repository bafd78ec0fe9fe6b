/* The words of TOML, for the filter that passes a file on (toml.c) and the reader of trees (toml_tree.c). */
#pragma once

#include "spec/settings/judge.h"

struct scanner {
	struct filter *filter;
	const char *at;
	unsigned depth;
};

/* Returns false. */
bool toml_fail(struct scanner *in, const char *cause);
bool toml_take(struct scanner *in, const char *text);
void toml_skip_lines(struct scanner *in);
/* One part of a dotted key, or a value that is no table or array. *QUOTE becomes its quotes, or "". */
const char *toml_key_part(struct scanner *in, const char **quote);
const char *toml_scalar(struct scanner *in, const char **quote);
void toml_end_line(struct scanner *in);
