/* Opens the audit log, whose path may lie where an earlier command could write. */
#pragma once

#include "base/err.h"

/* For appending, without blocking. Follows no link that a sandbox could have made. */
int audit_file_open(const char *path, struct err *err);
