/* The parts of reading and writing YAML that libyaml leaves to us: the types of scalars, and the keys of
 * maps. */
#pragma once

#include "spec/doc/yaml.h"

struct yaml_value {
	struct doc doc; /* first, for yaml_span */
	struct yaml_span span;
	size_t weight, height; /* with every alias below it expanded */
};

/* The type of a scalar without quotes. */
enum doc_type yaml_plain_type(const char *text);
/* Whether a string must be quoted to stay one. */
bool yaml_needs_quotes(const char *text);

void yaml_append(struct doc *parent, struct doc *child);
/* Refuses repeated keys, and replaces "<<" by the members that MAP does not have itself. */
int yaml_finish_map(struct arena *arena, const char *name, struct doc *map, struct err *err);
