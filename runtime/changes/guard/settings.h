/* git settings files that the command may have written. */
#pragma once

#include "runtime/changes/guard/guard_process.h"

/* Whether the file at PATH can make git run something, by a setting that TRUSTED's text lacks. */
bool settings_risky(const struct guard *guard, const char *path, struct bytes trusted);

/* Quarantines the file, and leaves in its place TRUSTED or, if that has no data, its own harmless settings.
 */
void settings_replace(struct guard *guard, const char *path, struct bytes trusted);
