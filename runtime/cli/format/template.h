/*
 * The part of Go's templates that scripts use with --format: fields, variables, pipelines, parentheses, if,
 * with, range and else, and the functions in the table of expression.c.
 */
#pragma once

#include "spec/doc/doc.h"

/* Anything else between braces is an error, and so is a field that ROOT lacks. Values are escaped for a
 * terminal. */
int template_render(struct arena *arena, const char *format, const struct doc *root, const char **text,
		    struct err *err);
