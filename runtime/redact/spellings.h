/* The ways in which programs print a value. */
#pragma once

#include "base/vec.h"

/* Appends VALUE as it is, in base64 at each alignment, URL-encoded, and as in a JSON string. Some may repeat.
 */
void spellings_add(struct arena *arena, struct strlist *spellings, const char *value);
