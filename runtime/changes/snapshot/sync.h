/* Until a snapshot is synced, it is good only in the boot that took it. */
#pragma once

#include "base/err.h"

/* Brings the trees in a record's FOLDER to the disk, with all that they need. */
int snapshot_sync(const char *folder, struct err *err);
