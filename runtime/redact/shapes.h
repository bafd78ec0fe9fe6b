/* Finds secrets by their look: providers' tokens, JWTs, private keys, and the values of telltale headers and
 * parameters. */
#pragma once

#include "base/arena.h"
#include "runtime/redact/window.h"

struct shapes;

struct shapes *shapes_new(struct arena *arena);
/* Marks what it finds between where it stopped and the window's end. */
struct progress shapes_scan(struct shapes *shapes, struct window *window);
