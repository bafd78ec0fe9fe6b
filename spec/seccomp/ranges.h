/* libseccomp tests for each call's number in turn, and the kernel's time to load a filter grows with its
 * length. */
#pragma once

#include <stdint.h>

#include "base/file.h"

/*
 * Replaces the part of PROGRAM that looks only at the ABI and the number with a search over ranges of
 * numbers. The tests of arguments stay as they are, and any ABI but the COUNT in ABIS is killed. Returns
 * false, with PROGRAM as it was, if that has an unexpected form.
 */
bool filter_use_ranges(struct arena *arena, const uint32_t *abis, size_t count, struct bytes *program);
