/* What every fuzz target defines. The build includes this file in each of them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns 0, and aborts if a property does not hold. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
