/* What stands between a template's braces. */
#pragma once

#include "spec/doc/doc.h"

struct variable {
	const char *name; /* with its $ */
	const struct doc *value;
	const struct variable *outer;
};

struct scope {
	struct arena *arena;
	const struct doc *dot;
	const struct variable *variables;
	struct err *err;
};

int expression_evaluate(const struct scope *scope, const char *text, const struct doc **value);

/* VALUE as Go prints it, and safe on a terminal. */
const char *expression_text(struct arena *arena, const struct doc *value);
/* Whether it is not empty, false or 0. */
bool expression_holds(const struct doc *value);
/* What follows the quoted string at TEXT, or NULL if it is never closed. */
const char *expression_after_string(const char *text);
/* TEXT up to END, with \t and \n replaced; if QUOTED, \" and \\ too. */
const char *expression_unescape(struct arena *arena, const char *text, const char *end, bool quoted);
