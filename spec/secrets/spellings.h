/* The ways in which programs print a value, for the redactor and the interceptor's scrubber alike. */
#pragma once

#include "base/vec.h"

/*
 * Each key is a different spelling of VALUE: in lower case; and as it is or in base64 at each alignment, bare
 * or escaped for a URL or JSON. Its value is TWIN, spelled in the same way.
 */
struct pairlist spellings_of(struct arena *arena, const char *value, const char *twin);
