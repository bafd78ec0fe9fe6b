/* What a credential's stand-in looks like. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

enum {
	CREDENTIAL_VALUE_MAX = 16384,
	STAND_IN_RANDOM_MIN = 20, /* characters, so that a stand-in never occurs by chance */
};

/* Why VALUE cannot go into a header, as in "holds JSON", or NULL. A variable may hold JSON; a FILE may not.
 */
const char *credential_value_fault(const char *value, bool file);

/* At least that of VALUE. */
size_t stand_in_len(const char *value);

/*
 * Keeps a prefix that all tokens of the kind share, such as "ghp_", and is hexadecimal if the rest of VALUE
 * is. Nothing else of VALUE shows. RANDOM holds stand_in_len(VALUE) bytes.
 */
char *stand_in_make(struct arena *arena, const char *value, const uint8_t *random);
