/* Image names: [REGISTRY/]PATH[:TAG][@sha256:HEX]. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

enum {
	DIGEST_HEX_LEN = 64,
	SHORT_ID_LEN = 12
};

/* Exactly one of `tag` and `digest` is set. */
struct reference {
	const char *registry; /* NULL in a short name */
	const char *path, *tag;
	const char *digest; /* hex */
};

int reference_parse(struct arena *arena, const char *text, struct reference *reference, struct err *err);

/* The one spelling that the store uses. A short name gets REGISTRY. */
const char *reference_format(struct arena *arena, const struct reference *reference, const char *registry);

/* The whole name for a new image or tag that the user calls TEXT. */
int reference_for_new(struct arena *arena, const char *text, const char **whole, struct err *err);

/* The hex of "sha256:HEX", or NULL if TEXT is NULL or anything else. */
const char *digest_hex(const char *text);

bool is_lower_hex(const char *text);
