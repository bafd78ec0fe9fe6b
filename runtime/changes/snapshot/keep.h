/* Which records are kept, and the sweep of what none of them needs. */
#pragma once

#include <stdbool.h>

#include "base/err.h"

enum {
	KEEP_RUNS = 20, /* of a project */
	KEEP_DAYS = 14,
};

/*
 * Drops the snapshots in the project's FOLDER that are past either limit, and once a day those of all
 * projects. A live run, an open review and held changes stay. With SWEEP, it frees space even if none is.
 */
int keep_recent(const char *folder, bool sweep, struct err *err);
