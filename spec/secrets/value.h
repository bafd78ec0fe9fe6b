/* What a value shows of secrets, whatever it is called. Pure, and linear in the text's length. */
#pragma once

#include "base/vec.h"

/*
 * What makes VALUE look secret, such as "a JWT" or "a password in a URL", or NULL. It knows the logins of
 * URLs, the passwords of connection strings, and the shapes of shapes.h. A reference such as ${TOKEN} is no
 * secret.
 */
const char *value_looks_secret(const char *value);

/*
 * TEXT, which may be a whole file, without each URL's login that holds a password or a token. A plain user,
 * as in ssh://git@host, stays. Returns TEXT itself if there is none. What is left may still look secret.
 */
const char *value_without_logins(struct arena *arena, const char *text);

/* Likewise without every other secret, so "?token=abc" becomes "?token=". */
const char *value_without_secrets(struct arena *arena, const char *text);

/* Points into the value. */
struct secret_part {
	const char *what;
	const char *from, *to;
	const char *cut_from, *cut_to; /* what goes with it when it is taken out */
};

struct secret_parts VEC_OF(struct secret_part);

/* In order. It copies no byte of VALUE, and allocates only if it finds something. */
struct secret_parts value_secret_parts(struct arena *arena, const char *value);
