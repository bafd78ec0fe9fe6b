/* What follows from a seed: the same each time, and telling nothing of it. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/* LEN bytes. */
const uint8_t *derive_bytes(struct arena *arena, const char *seed, const char *label, size_t len);
/* DIGITS hexadecimal digits, an even number up to 64. */
const char *derive_hex(struct arena *arena, const char *seed, const char *label, size_t digits);
