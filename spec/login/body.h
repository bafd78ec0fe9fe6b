/* The body of a request to a token endpoint, or of its answer: a JSON object, or a form. */
#pragma once

#include "spec/doc/doc.h"

enum {
	BODY_MAX = 256 << 10
};

struct body {
	const char *type; /* the Content-Type; "" if there is none */
	struct bytes text;
};

/* A map; or NULL for any other type, for bad syntax, and if the top level names a key twice. */
struct doc *body_parse(struct arena *arena, struct body body);
/* MAP in the syntax that LIKE has. */
struct body body_format(struct arena *arena, const struct doc *map, struct body like);
