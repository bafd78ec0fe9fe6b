/* Removing images. */
#pragma once

#include "base/arena.h"
#include "base/err.h"

/* For run --rmi: as `rmi WORD` without its output, unless WORD no longer names ID or a container uses that.
 */
int rmi_if_unused(struct arena *arena, const char *word, const char *id, struct err *err);
