/* Finds known secret values, in all their spellings. */
#pragma once

#include "base/vec.h"
#include "runtime/redact/window.h"

struct values;

struct values *values_new(struct arena *arena, const struct strlist *secrets);
/* Marks what it finds between where it stopped and the window's end. */
struct progress values_scan(struct values *values, struct window *window);
