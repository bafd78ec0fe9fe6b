/* What inspect can describe. Its table of kinds lists these. */
#pragma once

#include "runtime/cli/command.h"
#include "spec/doc/doc.h"

/* Appends a map for the thing that WORD names to LIST, or fails with ENOENT if there is none. */
typedef int inspect_describer(const struct invocation *call, const char *word, struct doc *list);

inspect_describer describe_volume;
